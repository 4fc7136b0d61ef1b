/** `npm run bench -- [SUBJECT...]` prints a Markdown table, and fails if a target is missed. */

import { cpus } from 'node:os';
import { otherLookups } from './backends/index.js';
import { ringRisk } from './backends/risk.js';
import {
  directoryRate,
  directoryStart,
  directoryUpdates,
  largeDirectory,
} from './directory/index.js';
import { entryOverLink } from './entry/over-link.js';
import { entryOverTor } from './entry/over-tor.js';
import { solvingInFirefox, solvingInNode, solvingNatively, verifying } from './equix.js';
import { extension } from './extension.js';
import type { Result } from './measure.js';
import { pageSize } from './page-size.js';
import { bothBuilds, privateLookups } from './pir/index.js';
import { tableThreads } from './pir/threads.js';
import { hops } from './relays/hops.js';
import { memory } from './relays/memory.js';
import { overTor } from './relays/over-tor.js';
import { calmDays } from './siege/days/index.js';
import { economy } from './siege/economy/index.js';
import { cleverLoads } from './siege/loads/index.js';
import { forgeries, paidFlood, slowClients, soak } from './siege/other-floods.js';
import { replicas } from './siege/replicas.js';
import { calm, flood, floodAtStart } from './siege/tokenless.js';
import { wiki, wikiOverTor } from './siege/wiki/index.js';
import { searchedLoads, simulatedAttackers } from './simulation/index.js';
import { throughput } from './throughput/index.js';
import { checkingTokens } from './tokens.js';
import { firstByte } from './tor/first-byte.js';
import { introductionCosts } from './tor/introductions.js';
import { waiting } from './waiting.js';

const SUBJECTS = new Map<string, () => AsyncGenerator<Result>>([
  ['solve-node', solvingInNode],
  ['solve-firefox', solvingInFirefox],
  ['solve-native', solvingNatively],
  ['verify', verifying],
  ['tokens', checkingTokens],
  ['gate', throughput],
  ['size', pageSize],
  ['entry-link', entryOverLink],
  ['entry-tor', entryOverTor],
  ['extension', extension],
  ['pir-lookups', privateLookups],
  ['pir-builds', bothBuilds],
  ['pir-threads', tableThreads],
  ['backends', otherLookups],
  ['ring-risk', ringRisk],
  ['directory-start', directoryStart],
  ['directory-rate', directoryRate],
  ['directory-updates', directoryUpdates],
  ['directory-large', largeDirectory],
  ['hornet-hops', hops],
  ['hornet-memory', memory],
  ['hornet-tor', overTor],
  ['tor-introductions', introductionCosts],
  ['tor-first-byte', firstByte],
  ['siege-calm', calm],
  ['siege-flood', flood],
  ['siege-start', floodAtStart],
  ['siege-forged', forgeries],
  ['siege-paid', paidFlood],
  ['siege-slow', slowClients],
  ['siege-soak', soak],
  ['siege-redis', replicas],
  ['siege-loads', cleverLoads],
  ['siege-days', calmDays],
  ['siege-economy', economy],
  ['siege-wiki-loads', wiki],
  ['siege-wiki-tor', wikiOverTor],
  ['waiting', waiting],
  ['attackers', simulatedAttackers],
  ['search', searchedLoads],
]);

const asked = process.argv.slice(2);
const covers = (name: string, subject: string): boolean => `${subject}-`.startsWith(`${name}-`);
const unknown = asked.find((name) => ![...SUBJECTS.keys()].some((it) => covers(name, it)));
if (unknown !== undefined) {
  console.error(
    `there is no benchmark "${unknown}"; there are: ${[...SUBJECTS.keys()].join(', ')}`,
  );
  process.exit(2);
}

console.log(`${cpus()[0]?.model}, ${cpus().length} cores, Node ${process.versions.node}\n`);
console.log('| Benchmark | Postern | Peer | Outcome | Target |\n|---|---|---|---|---|');
for (const [subject, run] of SUBJECTS) {
  if (asked.length > 0 && !asked.some((name) => covers(name, subject))) continue;
  for await (const { name, ours, peer, outcome, target } of run()) {
    const verdict = target ? `${target.text}: ${target.met ? 'met' : 'MISSED'}` : '';
    console.log(`| ${[name, ours, peer, outcome, verdict].join(' | ')} |`);
    if (target?.met === false) process.exitCode = 1;
  }
}
