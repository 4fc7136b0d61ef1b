/** Valgrind lists the address of every instruction, load and store of the real program. */

import { createHash, randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { loadAttest } from '#sdk/lookup/enclave/verify.js';
import { uint16, uint32 } from '#sdk/wire/bytes.js';
import { ROW_BYTES } from '#sdk/wire/enclave.js';
import { EnclaveProgram } from '#service/directory/enclave/program.js';
import { SealedStore } from '#service/directory/enclave/sealed-store.js';
import { sample } from '../../support/directory.js';
import { scratchFolder } from '../../support/folder.js';
import { mockGramine } from '../../support/gramine.js';
import { lacks } from '../../support/programs.js';
import { ROOT, startSealed } from './fixtures.js';

const { Envelope } = await loadAttest();

/** What the program did from each write to the next. A result is one write. */
function tracesIn(file) {
  const [log, traces, mark] = [readFileSync(file), [], 'sys_write ('];
  for (let from = 0, to = log.indexOf(mark); to >= 0; from = to, to = log.indexOf(mark, to + 1)) {
    traces.push(log.subarray(log.indexOf('\n', from), log.lastIndexOf('\n', to)));
  }
  return traces;
}

function summary(trace) {
  const accesses = trace.toString('latin1').replace(/^SYSCALL.*/gm, '');
  return `${accesses.length} ${createHash('sha256').update(accesses).digest('hex')}`;
}

/** A process for each, since the allocator's addresses depend on how many calls came before. */
async function trace(folder, command, sealed, { key, weights, row }) {
  const log = join(folder, 'trace');
  const valgrind = `valgrind --tool=lackey --trace-mem=yes --trace-syscalls=yes --log-file=${log}`;
  const program = new EnclaveProgram(`${valgrind} ${command}`);
  onTestFinished(() => program.close());
  await program.call('open', uint16(ROW_BYTES));
  const publicKey = (await program.call('attest', uint32(0))).subarray(0, 32);
  for (const [slot, bytes] of sealed.entries()) await program.call('restore', uint16(slot), bytes);
  for (const number of [1, 2]) await program.call('hold', uint32(number), randomBytes(64));

  const ask = async (name, purpose, message, ...before) => {
    const envelope = new Envelope(publicKey, 0, purpose, message, randomBytes(32));
    return envelope.open(await program.call(name, ...before, envelope.request()));
  };
  const isHit = (await ask('lookUp', 'lookup', key)).some(Boolean);
  await ask('share', 'share', Uint8Array.from(weights), uint16(64), ...[2, 1, 2].map(uint32));
  await program.call('release', uint32(row));
  await program.close();
  const [lookup, share, release] = tracesIn(log).slice(-3).map(summary);
  return { isHit, lookup, share, release };
}

test.skipIf(lacks('valgrind'))(
  'every lookup has the same trace, hit or miss, and so has every share',
  async () => {
    const directory = await startSealed();
    // Four rows are summed together, and the fifth by itself.
    const services = [0, 3, 3, 10, 20].map((introductionPoints) => sample({ introductionPoints }));
    for (const service of services) await directory.publish(service);
    await directory.stop();
    const store = await SealedStore.open(join(directory.data, 'sealed.mdb'));
    const sealed = store.numbers().map((slot) => Buffer.from(store.read(slot)));
    await store.close();

    const folder = scratchFolder();
    const gramine = mockGramine(folder, ROOT);
    onTestFinished(gramine.close);
    const [first, last] = [services[0].blindedKey, services[4].blindedKey];
    const runs = [];
    for (const secrets of [
      { key: first, weights: [0, 0], row: 1 },
      { key: last, weights: [1, 0], row: 1 },
      { key: Uint8Array.from(first).with(31, first[31] ^ 1), weights: [255, 128], row: 1 },
      { key: new Uint8Array(32), weights: [7, 7], row: 3 },
    ]) {
      runs.push(await trace(folder, gramine.command, sealed, secrets));
    }

    const distinct = (name) => new Set(runs.map((run) => run[name])).size;
    expect(runs.map(({ isHit }) => isHit)).toEqual([true, true, false, false]);
    expect(Number.parseInt(runs[0].lookup, 10)).toBeGreaterThan(1e7);
    expect([distinct('lookup'), distinct('share')]).toEqual([1, 1]);
    // Releasing a row does branch on whether there is one, and the trace shows it.
    expect(distinct('release')).toBe(2);
  },
  300_000,
);
