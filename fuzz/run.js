/** `TARGET SECONDS FILE` fuzzes, and saves a finding to FILE. With 0 seconds, it replays FILE. */

import { randomInt } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { mutantsOf } from './mutants.js';
import { attempt } from './target.js';
import { TARGETS } from './targets/index.js';

/** Ample for work that is linear in the input. */
const MAX_CPU_MS = 50;
const MAX_KEPT = { count: 200, bytes: 1024 };

const [name, seconds, file] = process.argv.slice(2);
const target = TARGETS[name];
/** Accepted inputs are mutated in their turn, so that edits add up. */
const kept = [];
let inputs = 0;

async function holds(bytes) {
  inputs++;
  // One slow run can be the compiler's doing, or the garbage collector's.
  for (let run = 0; run < 3; run++) {
    const before = process.cpuUsage();
    const isAccepted = await attempt(target, bytes);
    const { user, system } = process.cpuUsage(before);
    if (user + system > MAX_CPU_MS * 1000) continue;
    if (isAccepted && bytes.length <= MAX_KEPT.bytes) kept[inputs % MAX_KEPT.count] = bytes;
    return;
  }
  throw new Error(`the input takes more than ${MAX_CPU_MS} ms of processor time`);
}

if (seconds === '0') await holds(readFileSync(file));
for (const end = Date.now() + seconds * 1000; Date.now() < end; ) {
  const mutants = fc.oneof(
    mutantsOf(target.samples),
    mutantsOf([...target.samples, ...kept.flat()]),
  );
  const options = { seed: randomInt(2 ** 31), numRuns: 1000, unbiased: true };
  const { counterexample, errorInstance } = await fc.check(
    fc.asyncProperty(mutants, holds),
    options,
  );
  if (counterexample) {
    writeFileSync(file, counterexample[0]);
    throw new Error(`${name} fails on the input in ${file}`, { cause: errorInstance });
  }
}
console.error(`${name}: ${inputs} inputs, no finding`);
