import { bounded, elapsedSecondsEach, type Result } from '../measure.js';
import { lookupRate } from './rate.js';
import { Stage } from './stage.js';
import { lookupsDuringUploads } from './uploads.js';

const RECORDS = 1702;

async function* withRecords(
  records: number,
  work: (stage: Stage) => AsyncGenerator<Result>,
  flags: string[] = [],
): AsyncGenerator<Result> {
  const stage = await Stage.create();
  try {
    await stage.start(flags);
    await stage.fillTo(records);
    yield* work(stage);
  } finally {
    await stage.remove();
  }
}

export function directoryStart(): AsyncGenerator<Result> {
  return withRecords(6, async function* (stage) {
    await stage.stop();
    const seconds = await elapsedSecondsEach(1, () => stage.start());
    yield bounded('Start a directory of 6 records (elapsed)', seconds, 3, 's');
  });
}

export function directoryRate(): AsyncGenerator<Result> {
  return withRecords(RECORDS, lookupRate);
}

export function directoryUpdates(): AsyncGenerator<Result> {
  return withRecords(RECORDS, async function* (stage) {
    const waits: number[] = [];
    while (waits.length < 9)
      waits.push(await elapsedSecondsEach(1, () => stage.uploadUntilVisible()));
    yield bounded('Upload until visible, 1,702 records (worst of 9)', Math.max(...waits), 15, 's');
    yield* lookupsDuringUploads(stage);
    yield bounded('Directory peak memory, 1,702 records', await stage.peakMemory(), 1000, 'MB');
  });
}

export function largeDirectory(): AsyncGenerator<Result> {
  async function* memory(stage: Stage): AsyncGenerator<Result> {
    yield bounded('Directory peak memory, 17,020 records', await stage.peakMemory(), 2000, 'MB');
  }
  return withRecords(10 * RECORDS, memory, ['--capacity', '17200']);
}
