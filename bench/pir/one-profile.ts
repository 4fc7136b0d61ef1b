/** Fills a table, looks records up in it, and prints the results as JSON. */

import { createHash, randomBytes, randomInt } from 'node:crypto';
import { loadQueries } from '../../sdk-ts/lookup/retrieve.js';
import { compileAsset } from '../../sdk-ts/webassembly.js';
import { Query } from '../../wasm-core/pkg/query/query.js';
import init, { Table } from '../../wasm-core/pkg/table/table.js';
import { bounded, cpuSecondsEach, inPasses, race } from '../measure.js';
import { loadXorPass, startSpiral } from './peers.js';
import { PROFILES, type Profile } from './profiles.js';

const LOOKUPS_PER_ROUND = 10;
const RECORDS_PER_WRITE = 500;
const CLIENT_PASSES = 2;

const { name, records, segments, lengths, targets } = PROFILES[Number(process.argv[2])] as Profile;

function bytesFor(label: string, outputLength: number): Buffer {
  return createHash('shake128', { outputLength }).update(label).digest();
}

const keyOf = (number: number): Buffer => bytesFor(`key ${number}`, 32);
const recordOf = (number: number): Buffer =>
  bytesFor(`record ${number}`, lengths[number % lengths.length] ?? 0);

await loadQueries();
const url = new URL('../../wasm-core/pkg/table/table_bg.wasm', import.meta.url);
await init({ module_or_path: await compileAsset(url) });
const table = new Table(segments, randomBytes(32));
for (let number = 0; number < records; number++) {
  table.stage(keyOf(number), recordOf(number));
  if (number % RECORDS_PER_WRITE === 0) table.write();
}
table.write();
table.publish();

let bytes = 0;

/** Whole lookups, each checked. Only one side's part is timed. */
async function lookUp(side: 'client' | 'server'): Promise<number> {
  const seconds = { client: 0, server: 0 };
  async function timed<Value>(who: typeof side, work: () => Value): Promise<Value> {
    let value: Value | undefined;
    seconds[who] += await cpuSecondsEach(LOOKUPS_PER_ROUND, () => {
      value = work();
    });
    return value as Value;
  }
  for (let done = 0; done < LOOKUPS_PER_ROUND; done++) {
    const [number, layout] = [randomInt(records), table.layout()];
    const query = await timed('client', () => new Query(layout, keyOf(number), randomBytes(32)));
    const request = await timed('client', () => query.request());
    const response = await timed('server', () => table.answer(request));
    const found = await timed('client', () => query.finish(segments, response));
    if (!found || !recordOf(number).equals(found)) throw new Error('a lookup went wrong');
    bytes = layout.length + request.length + response.length;
  }
  return seconds[side];
}

const xorPass = await loadXorPass();
const results = [
  await inPasses(`PIR server, ${name}`, () => lookUp('server'), xorPass, targets.passes),
  await inPasses(`PIR client, ${name}`, () => lookUp('client'), xorPass, CLIENT_PASSES),
];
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
