/** `postern directory` as an operator runs it, with real descriptors of every size. */

import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { platform } from '#platform';
import { type RunningCommand, startPostern } from '../e2e/support/command.js';
import { DirectoryClient, httpUploader } from '../sdk-ts/lookup/directory-client.js';
import { lookup } from '../sdk-ts/lookup/index.js';
import { publishDescriptor } from '../sdk-ts/lookup/publish.js';
import { SAMPLE_SIZES, sampleDescriptor } from '../service-node/demo/sample-descriptors.js';
import { bounded, type Result } from './measure.js';

const SIZES = Object.values(SAMPLE_SIZES);
const UPLOADS_AT_ONCE = 8;
const GIVE_UP_MS = 180_000;

export async function* runningDirectory(): AsyncGenerator<Result> {
  const data = await mkdtemp(join(tmpdir(), 'postern-bench-'));
  const flags = ['--listen', '0', '--data', data, '--capacity', '17200', '--price', '0'];
  const start = (): Promise<RunningCommand> => startPostern(['directory', ...flags], /http:\S+/);
  let directory = await start();
  const url = (): string => directory.match[0];

  let held = 0;
  async function upload(): Promise<string> {
    const introductionPoints = SIZES[held++ % SIZES.length] ?? 0;
    const { address, text } = sampleDescriptor({ introductionPoints });
    await publishDescriptor(
      httpUploader(new DirectoryClient(url(), platform.createTransport(undefined))),
      text,
    );
    return address;
  }
  async function untilVisible(address: string): Promise<void> {
    const options = { directories: [url()], signal: AbortSignal.timeout(GIVE_UP_MS) };
    while (!(await lookup(address, options)).published);
  }
  async function fillTo(records: number): Promise<void> {
    const keepUploading = async (): Promise<void> => {
      while (held < records - 1) await upload();
    };
    await Promise.all(Array.from({ length: UPLOADS_AT_ONCE }, keepUploading));
    await untilVisible(await upload());
  }

  try {
    await fillTo(6);
    await directory.stop();
    const startUp = await secondsFor(async () => {
      directory = await start();
    });
    yield bounded('Start a directory of 6 records (elapsed)', startUp, 3, 's');

    await fillTo(1702);
    const waits: number[] = [];
    while (waits.length < 9) waits.push(await secondsFor(async () => untilVisible(await upload())));
    yield bounded('Upload until visible, 1,702 records (worst of 9)', Math.max(...waits), 15, 's');
    yield bounded('Directory peak memory, 1,702 records', await peak(directory), 1000, 'MB');

    await fillTo(17_020);
    yield bounded('Directory peak memory, 17,020 records', await peak(directory), 2000, 'MB');
  } finally {
    await directory.stop();
    await rm(data, { recursive: true });
  }
}

async function secondsFor(work: () => Promise<void>): Promise<number> {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

/** In MB, with the pages of the store that are mapped in. Linux only. */
async function peak({ pid }: RunningCommand): Promise<number> {
  const status = await readFile(`/proc/${pid}/status`, 'utf8');
  return (Number(/VmHWM:\s*(\d+) kB/.exec(status)?.[1]) * 1024) / 1e6;
}
