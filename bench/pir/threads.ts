/** The directory's own table threads, in elapsed time: two against one, and against the baseline. */

import { randomBytes } from 'node:crypto';
import { loadQueries } from '../../sdk-ts/lookup/lattice/retrieve.js';
import { SEGMENTS } from '../../sdk-ts/wire/directory.js';
import type { QueryQueue } from '../../service-node/directory/lattice/query-queue.js';
import { TableThreads } from '../../service-node/directory/lattice/table-threads.js';
import { Tables } from '../../service-node/directory/lattice/tables.js';
import { Query } from '../../wasm-core/pkg/query/query.js';
import { inBaseline } from '../baseline.js';
import { elapsedSecondsEach, type Result, race } from '../measure.js';
import { keyOf, PROFILES, type Profile, recordOf } from './profiles.js';

const SPEED_UP = 1.5;
const TIMES_BASELINE = 3;
const RECORDS_PER_WRITE = 256;
const PASSES_PER_ROUND = 10;

const profile = PROFILES[0] as Profile;

type Records = Map<string, Uint8Array>;

export async function* tableThreads(): AsyncGenerator<Result> {
  await loadQueries();
  const records: Records = new Map();
  for (let number = 0; number < profile.records; number++) {
    records.set(keyOf(number).toString('hex'), recordOf(profile, number));
  }
  const source = {
    servedKeys: () => [...records.keys()],
    serves: () => true,
    value: (key: string) => new Uint8Array(records.get(key) ?? []),
  };
  const built = new Map<number, { threads: TableThreads; queue: QueryQueue }>();

  const rebuild = (count: number) => async (): Promise<number> => {
    await built.get(count)?.threads.end();
    return elapsedSecondsEach(1, async () => {
      const threads = new TableThreads(() => {}, count);
      const tables = await Tables.open(threads, records.size);
      await tables.update(source.servedKeys(), source);
      built.set(count, { threads, queue: tables.current as QueryQueue });
    });
  };
  const earlier = (): Promise<number> => rebuildInBaseline(records);
  const against = 'PIR rebuild on two threads, against the baseline (elapsed)';
  yield await race(against, rebuild(2), earlier, TIMES_BASELINE);
  const title = (what: string): string => `PIR ${what}, two threads against one (elapsed)`;
  yield await race(title('rebuild'), rebuild(2), rebuild(1), SPEED_UP);

  for (const [what, atOnce] of [
    ['answer', 1],
    ['answer, eight at once', 8],
  ] as const) {
    const on = (count: number) => () => answer(built.get(count)?.queue as QueryQueue, atOnce);
    yield await race(title(what), on(2), on(1), SPEED_UP);
  }
  for (const { threads } of built.values()) await threads.end();
}

async function rebuildInBaseline(records: Records): Promise<number> {
  const { TableThread } = await import(
    inBaseline('service-node/directory/lattice/table-thread.js')
  );
  let end = async (): Promise<void> => {};
  const seconds = await elapsedSecondsEach(1, async () => {
    const [thread, changes] = [new TableThread(() => {}, 2), [...records]];
    end = () => thread.end();
    for (let at = 0; at < changes.length; at += RECORDS_PER_WRITE) {
      await thread.run({ kind: 'write', changes: changes.slice(at, at + RECORDS_PER_WRITE) });
    }
    await thread.run({ kind: 'publish' });
  });
  await end();
  return seconds;
}

async function answer({ table, layout }: QueryQueue, atOnce: number): Promise<number> {
  const lookups = Array.from(
    { length: atOnce },
    (_, number) => new Query(layout, keyOf(number), randomBytes(32)),
  );
  const queries = lookups.map((lookup) => lookup.request());
  let responses: Uint8Array[] = [];
  const seconds = await elapsedSecondsEach(PASSES_PER_ROUND * atOnce, async () => {
    for (let pass = 0; pass < PASSES_PER_ROUND; pass++) {
      const copies = queries.map((query) => query.slice());
      responses = await table.thread('answer', table.number, copies);
    }
  });
  for (const [number, lookup] of lookups.entries()) {
    const found = lookup.finish(SEGMENTS, responses[number] ?? new Uint8Array());
    if (!found || !recordOf(profile, number).equals(found)) throw new Error('a lookup went wrong');
  }
  return seconds;
}
