/** Fills a table, looks records up in it, and prints the results as JSON. */

import { bounded, inPasses, race } from '../measure.js';
import { loadXorPass, startSpiral } from './peers.js';
import { PROFILES, type Profile } from './profiles.js';
import { type Build, FilledTable } from './table.js';

const CLIENT_PASSES = 2;

const [profile, build] = [PROFILES[Number(process.argv[2])] as Profile, process.argv[3] as Build];
const { targets } = profile;
const name = `${profile.name}, ${build}`;
const table = await FilledTable.of(profile, build);
const server = (atOnce: number) => () => table.lookUp('server', atOnce);

const xorPass = await loadXorPass();
const results = [await inPasses(`PIR server, ${name}`, server(1), xorPass, targets.passes)];
if (targets.passesInEights) {
  const title = `PIR server, ${name}, eight queries at once`;
  results.push(await inPasses(title, server(8), xorPass, targets.passesInEights));
}
if (targets.timesSpiral) {
  const spiral = startSpiral();
  const title = `PIR server, ${name}, against native Spiral`;
  results.push(await race(title, server(1), spiral.query, targets.timesSpiral));
  spiral.stop();
}
// The client is WebAssembly whatever the server is.
if (build === 'WebAssembly') {
  const client = () => table.lookUp('client');
  results.push(
    await inPasses(`PIR client, ${profile.name}`, client, xorPass, CLIENT_PASSES),
    bounded(`PIR bytes up and down, ${profile.name}`, table.bytes / 1e3, targets.kilobytes, 'KB'),
  );
}
const peakBytes = process.resourceUsage().maxRSS * 1024;
results.push(bounded(`PIR peak memory, ${name}`, peakBytes / 1e6, targets.megabytes, 'MB'));
console.log(JSON.stringify(results));
