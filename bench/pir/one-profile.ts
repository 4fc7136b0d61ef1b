/** Fills a table, looks records up in it, and prints the results as JSON. */

import { randomBytes, randomInt } from 'node:crypto';
import { compileAsset } from '../../sdk-ts/common/webassembly.js';
import { loadQueries } from '../../sdk-ts/lookup/lattice/retrieve.js';
import { Query } from '../../wasm-core/pkg/query/query.js';
import init, { Table } from '../../wasm-core/pkg/table/table.js';
import { bounded, cpuSecondsEach, inPasses, race } from '../measure.js';
import { loadXorPass, startSpiral } from './peers.js';
import { keyOf, PROFILES, type Profile, recordOf } from './profiles.js';

const LOOKUPS_PER_ROUND = 10;
const RECORDS_PER_WRITE = 500;
const CLIENT_PASSES = 2;

const profile = PROFILES[Number(process.argv[2])] as Profile;
const { name, records, segments, targets } = profile;

await loadQueries();
const url = new URL('../../wasm-core/pkg/table/table_bg.wasm', import.meta.url);
await init({ module_or_path: await compileAsset(url) });
const table = new Table(segments, randomBytes(32));
for (let number = 0; number < records; number++) {
  table.stage(keyOf(number), recordOf(profile, number));
  if (number % RECORDS_PER_WRITE === 0) table.write();
}
table.write();
table.publish();

let bytes = 0;

/** Whole lookups, each checked. Only one side's part is timed. */
async function lookUp(side: 'client' | 'server', atOnce = 1): Promise<number> {
  const seconds = { client: 0, server: 0 };
  async function timed<Value>(who: typeof side, work: () => Value): Promise<Value> {
    let value: Value | undefined;
    seconds[who] += await cpuSecondsEach(LOOKUPS_PER_ROUND * atOnce, () => {
      value = work();
    });
    return value as Value;
  }
  for (let done = 0; done < LOOKUPS_PER_ROUND; done++) {
    const layout = table.layout();
    const numbers = Array.from({ length: atOnce }, () => randomInt(records));
    const keys = numbers.map(keyOf);
    const queries = await timed('client', () =>
      keys.map((key) => new Query(layout, key, randomBytes(32))),
    );
    const requests = await timed('client', () => queries.map((query) => query.request()));
    const responses = await timed('server', () => table.answer(requests));
    for (const [index, number] of numbers.entries()) {
      const response = responses[index] ?? new Uint8Array();
      const found = await timed('client', () => queries[index]?.finish(segments, response));
      if (!found || !recordOf(profile, number).equals(found))
        throw new Error('a lookup went wrong');
      bytes = layout.length + (requests[index]?.length ?? 0) + response.length;
    }
  }
  return seconds[side];
}

const xorPass = await loadXorPass();
const results = [
  await inPasses(`PIR server, ${name}`, () => lookUp('server'), xorPass, targets.passes),
  await inPasses(`PIR client, ${name}`, () => lookUp('client'), xorPass, CLIENT_PASSES),
];
if (targets.passesInEights) {
  const title = `PIR server, ${name}, eight queries at once`;
  results.push(await inPasses(title, () => lookUp('server', 8), xorPass, targets.passesInEights));
}
if (targets.timesSpiral) {
  const spiral = startSpiral();
  const title = `PIR server, ${name}, against native Spiral`;
  results.push(await race(title, () => lookUp('server'), spiral.query, targets.timesSpiral));
  spiral.stop();
}
const peakBytes = process.resourceUsage().maxRSS * 1024;
results.push(
  bounded(`PIR bytes up and down, ${name}`, bytes / 1e3, targets.kilobytes, 'KB'),
  bounded(`PIR peak memory, ${name}`, peakBytes / 1e6, targets.megabytes, 'MB'),
);
console.log(JSON.stringify(results));
