/** What Postern wrote earlier, and may find damaged. */

import { equal, ok } from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Vault } from '#extension/background/vault.js';
import { parseContents } from '#sdk/wallet/contents.js';
import { RotationLog } from '#service/gate/issuer/rotation-log.js';
import { readSigners } from '#service/gate/publisher/signers.js';
import { GateState } from '#service/gate/store/gate-state.js';
import { coded, worded } from '../target.js';
import { vector } from '../vector.js';

const NOW = 1_800_000_000;

function inFile(text, read) {
  const path = join(tmpdir(), `postern-${randomUUID()}-input`);
  writeFileSync(path, text, { flag: 'wx', mode: 0o600 });
  return read(path).finally(() => rmSync(path));
}

export const stored = {
  wallet: {
    samples: [
      JSON.stringify({
        version: 1,
        purses: [{ key: 'AA', keyClass: 'work', notAfter: NOW, tokens: ['AA'] }],
        sightings: [{ key: 'AA', at: NOW }],
        spends: [NOW],
      }),
    ],
    parse: parseContents,
    refusal: coded('storage'),
    check: (contents) => equal(parseContents(JSON.stringify(contents)).version, 1),
  },
  vault: {
    samples: ['ATJDYI-aVHnb0xmEknbFiaP_4yloJIHK9eHyPPax8_48eMk='],
    parse(entry) {
      const get = async (name) => ({ [name]: name === 'salt' ? 'AAAA' : entry });
      return new Vault({ get }).read('a.onion');
    },
    refusal: coded('storage'),
    check: (wallet) => equal(wallet, 'wallet'),
  },
  signers: {
    samples: [
      JSON.stringify({
        version: 1,
        address: vector.address,
        'period-minutes': 1440,
        'first-period': 20_811,
        signers: ['AAAA', 'AA=='],
      }),
    ],
    parse: (text) => inFile(text, readSigners),
    // The file is secret, so no error quotes it.
    refusal: worded(
      /input: (it was written by a newer|it is not a file|a signer is not base64url$)/,
    ),
    check: (signers, text) => equal(signers.secrets.length, JSON.parse(text).signers.length),
  },
  rotations: {
    samples: [
      JSON.stringify({
        version: 1,
        revision: 2,
        rotations: [
          { keyClass: 'work', generation: 1, at: NOW - 9, state: 'done' },
          { keyClass: 'member', generation: 1, at: NOW, state: 'proposed' },
        ],
      }),
    ],
    async parse(text) {
      const inspection = { values: { 'key-rotations': text }, forgottenUntil: 0 };
      const log = new RotationLog({
        store: { read: async () => text, inspect: async () => inspection, swap: async () => true },
        state: new GateState(),
        epochSeconds: { work: 86_400, member: 2_592_000 },
        clock: () => NOW,
        log() {},
        onInspection() {},
      });
      await log.watch().finally(() => log.close());
      ok(log.schedule);
      return log.schedule;
    },
    refusal: worded(/^cannot read the store's record of key rotations: it /),
    check(schedule) {
      for (const { notBefore, notAfter } of schedule.between(NOW, NOW + 86_400, NOW)) {
        ok(Number.isFinite(notBefore) && Number.isFinite(notAfter));
      }
    },
  },
};
