/** The enclave's program, outside any enclave: SGX would add its own cost. */

import { randomBytes, randomInt } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { loadAttest } from '../../sdk-ts/lookup/enclave/verify.js';
import { loadOnion, type Onion, withFreed } from '../../sdk-ts/onion/module.js';
import {
  afterLength,
  concat,
  equalPublic,
  uint16,
  uint32,
  withLength,
} from '../../sdk-ts/wire/bytes.js';
import { decodeRecord } from '../../sdk-ts/wire/directory.js';
import { ROW_BYTES } from '../../sdk-ts/wire/enclave.js';
import { systemClock } from '../../service-node/common/clock.js';
import { EnclaveProgram } from '../../service-node/directory/enclave/program.js';
import { elapsedSecondsEach } from '../measure.js';
import type { Profile } from '../pir/profiles.js';
import { type Filled, LOOKUPS_PER_ROUND } from './filled.js';

// Relative to the built file, in dist/bench/backends.
const PROGRAM = fileURLToPath(new URL('../../../enclave/postern-enclave', import.meta.url));

export async function fillEnclave({ records, lengths }: Profile): Promise<Filled> {
  const [{ Envelope }, onion] = await Promise.all([loadAttest(), loadOnion()]);
  const folder = await mkdtemp(join(tmpdir(), 'postern-bench-'));
  const program = new EnclaveProgram(`${PROGRAM} simulated ${join(folder, 'key')}`);
  // A record and its two lengths. With several sizes, rows are as wide as in any real directory.
  await program.call('open', uint16(lengths.length > 1 ? ROW_BYTES : Math.max(...lengths) + 4));
  const publicKey = (await program.call('attest', uint32(0))).subarray(0, 32);
  const seal = (purpose: string, message: Uint8Array) =>
    new Envelope(publicKey, 0, purpose, message, randomBytes(32));

  // Every row is read whole, so what is signed can be small.
  const stored = Array.from({ length: records }, () => signedList(onion));
  for (const { list } of stored) {
    const request = withFreed(seal('upload', concat([Uint8Array.of(1), withLength(list)])), (it) =>
      it.request(),
    );
    const [outcome] = await program.call(
      'upload',
      uint32(systemClock()),
      Uint8Array.of(1),
      request,
    );
    if (outcome !== 3) throw new Error('an upload went wrong');
  }

  let bytes = 0;
  async function lookUp(): Promise<number> {
    let seconds = 0;
    for (let done = 0; done < LOOKUPS_PER_ROUND; done++) {
      const { key, list } = stored[randomInt(records)] as (typeof stored)[number];
      const envelope = seal('lookup', key);
      let [request, reply] = [envelope.request(), new Uint8Array() as Uint8Array];
      seconds += await elapsedSecondsEach(LOOKUPS_PER_ROUND, async () => {
        reply = await program.request('lookUp', [request]);
      });
      const row = withFreed(envelope, (it) => it.open(reply));
      if (!row || !equalPublic(decodeRecord(afterLength(row)).commitments, list))
        throw new Error('a lookup went wrong');
      bytes = request.length + reply.length;
    }
    return seconds;
  }
  return {
    lookUp,
    bytes: () => bytes,
    close: () => program.close().then(() => rm(folder, { recursive: true })),
  };
}

function signedList(onion: Onion): { key: Uint8Array; list: Uint8Array } {
  const period = onion.periodAt(systemClock(), 1440);
  return withFreed(new onion.Identity(randomBytes(64)), (identity) =>
    withFreed(new onion.Service(identity.address(), period, 1440), (service) => ({
      key: service.blindedKey(),
      list: onion.Commitments.sign(service, identity.certify(period, 1440), randomBytes(64)),
    })),
  );
}
