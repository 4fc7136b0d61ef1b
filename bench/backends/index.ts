/** The two other kinds of directory, on the tables that lattice PIR is measured on. */

import { bounded, inPasses, type Result } from '../measure.js';
import { loadXorPass } from '../pir/peers.js';
import { PROFILES } from '../pir/profiles.js';
import { fillEnclave } from './enclave.js';
import { fillRing } from './ring.js';

/** They hold for the first profile. */
const KINDS = [
  { name: 'Ring server', fill: fillRing, passes: 4, kilobytes: 25 },
  { name: 'Enclave', fill: fillEnclave, passes: 2, kilobytes: 18 },
];

export async function* otherLookups(): AsyncGenerator<Result> {
  const xorPass = await loadXorPass();
  for (const profile of PROFILES) {
    for (const { name, fill, passes, kilobytes } of KINDS) {
      const { lookUp, bytes, close } = await fill(profile);
      const results = [
        await inPasses(`${name}, ${profile.name}`, lookUp, xorPass, passes).finally(close),
        bounded(`${name}, bytes up and down, ${profile.name}`, bytes() / 1e3, kilobytes, 'KB'),
      ];
      yield* profile === PROFILES[0] ? results : results.map(({ target: _, ...rest }) => rest);
    }
  }
}
