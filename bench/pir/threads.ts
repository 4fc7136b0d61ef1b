/** The directory's own table threads, two against one, in elapsed time. */

import { randomBytes } from 'node:crypto';
import { loadQueries } from '../../sdk-ts/lookup/lattice/retrieve.js';
import { SEGMENTS } from '../../sdk-ts/wire/directory.js';
import { TableThread } from '../../service-node/directory/lattice/table-thread.js';
import { Query } from '../../wasm-core/pkg/query/query.js';
import { elapsedSecondsEach, type Result, race } from '../measure.js';
import { keyOf, PROFILES, type Profile, recordOf } from './profiles.js';

const SPEED_UP = 1.5;
const RECORDS_PER_WRITE = 256;
const PASSES_PER_ROUND = 10;

const profile = PROFILES[0] as Profile;

interface Built {
  thread: TableThread;
  layout: Uint8Array;
}

export async function* tableThreads(): AsyncGenerator<Result> {
  await loadQueries();
  const changes = Array.from({ length: profile.records }, (_, number): [string, Uint8Array] => [
    keyOf(number).toString('hex'),
    recordOf(profile, number),
  ]);
  const tables = new Map<number, Built>();

  const rebuild = (threads: number) => async (): Promise<number> => {
    await tables.get(threads)?.thread.end();
    return elapsedSecondsEach(1, async () => {
      const thread = new TableThread(() => {}, threads);
      for (let at = 0; at < changes.length; at += RECORDS_PER_WRITE) {
        await thread.run({ kind: 'write', changes: changes.slice(at, at + RECORDS_PER_WRITE) });
      }
      const [layout = new Uint8Array()] = await thread.run({ kind: 'publish' });
      tables.set(threads, { thread, layout });
    });
  };
  const title = (what: string): string => `PIR ${what}, two threads against one (elapsed)`;
  yield await race(title('rebuild'), rebuild(2), rebuild(1), SPEED_UP);

  for (const [what, atOnce] of [
    ['answer', 1],
    ['answer, eight at once', 8],
  ] as const) {
    const on = (threads: number) => () => answer(tables.get(threads) as Built, atOnce);
    yield await race(title(what), on(2), on(1), SPEED_UP);
  }
  for (const { thread } of tables.values()) await thread.end();
}

async function answer({ thread, layout }: Built, atOnce: number): Promise<number> {
  const lookups = Array.from(
    { length: atOnce },
    (_, number) => new Query(layout, keyOf(number), randomBytes(32)),
  );
  const queries = lookups.map((lookup) => lookup.request());
  let responses: Uint8Array[] = [];
  const seconds = await elapsedSecondsEach(PASSES_PER_ROUND * atOnce, async () => {
    for (let pass = 0; pass < PASSES_PER_ROUND; pass++) {
      responses = await thread.run({ kind: 'answer', queries });
    }
  });
  for (const [number, lookup] of lookups.entries()) {
    const found = lookup.finish(SEGMENTS, responses[number] ?? new Uint8Array());
    if (!found || !recordOf(profile, number).equals(found)) throw new Error('a lookup went wrong');
  }
  return seconds;
}
