/** Where the publisher gets each period's signer. Files are read at each use, so they can be renewed. */

import { utcMinute } from '../../../sdk-ts/common/text.js';
import type { Onion } from '../../../sdk-ts/onion/module.js';
import { withIdentity } from './identity.js';
import { readSigners, type Signers } from './signers.js';

export interface SignerProvider {
  address: string;
  signerFor(period: number): Promise<Uint8Array>;
  /** When the last signer's period ends, in Unix seconds. */
  lastsUntil(): Promise<number>;
}

/** What `--onion-keys` names, which may also be a key file, or a file from `postern certify`. */
export type SignWith = { folder: string } | { file: string };

export function openSigners(
  onion: Onion,
  from: SignWith,
  minutes: number,
): Promise<SignerProvider> {
  if ('folder' in from) return signersFromKey(onion, from.folder, minutes);
  return signersFromFile(onion, from.file, minutes);
}

export async function signersFromKey(
  onion: Onion,
  folder: string,
  minutes: number,
): Promise<SignerProvider> {
  return {
    address: await withIdentity(onion, folder, (identity) => identity.address()),
    signerFor: (period) => withIdentity(onion, folder, (it) => it.certify(period, minutes)),
    lastsUntil: async () => Number.POSITIVE_INFINITY,
  };
}

export async function signersFromFile(
  onion: Onion,
  path: string,
  minutes: number,
): Promise<SignerProvider> {
  let address: string | undefined;
  const read = async (): Promise<Signers> => {
    const signers = await readSigners(path);
    address ??= signers.address;
    if (signers.address !== address) {
      throw new Error(`${path} now holds the signers of ${signers.address}, not of ${address}`);
    }
    if (signers.periodMinutes === minutes) return signers;
    const made = `the signers in ${path} are for periods of ${signers.periodMinutes} minutes`;
    throw new Error(`${made}, not ${minutes}`);
  };
  return {
    address: onion.parseAddress((await read()).address),
    async signerFor(period) {
      const { firstPeriod, secrets } = await read();
      const signer = secrets[period - firstPeriod];
      if (signer) return signer;
      const start = utcMinute(onion.periodStart(period, minutes));
      throw new Error(`${path} has no signer for the period from ${start}: run postern certify`);
    },
    async lastsUntil() {
      const { firstPeriod, secrets } = await read();
      return onion.periodStart(firstPeriod + secrets.length, minutes);
    },
  };
}
