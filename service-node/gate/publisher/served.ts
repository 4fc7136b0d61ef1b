/** Whether a gate signs for the address that it serves. Keys under any other help no visitor. */

import { isOnion } from '../../../sdk-ts/wire/names.js';
import { frontsIn, ownAddressIn } from '../../tor/service-folder.js';

export interface Served {
  site?: string | undefined;
  /** The `HiddenServiceDir` of the gate's own tor. */
  ownKeys?: string | undefined;
  /** What a listener beside that tor serves. */
  onionAddress?: string | undefined;
}

export async function requireServed(address: string, served: Served = {}): Promise<void> {
  const { site, ownKeys, onionAddress } = served;
  const [front] = ownKeys === undefined ? [] : await frontsIn(ownKeys);
  const own = ownKeys === undefined ? undefined : await ownAddressIn(ownKeys);
  const name = site ?? front ?? own;
  if (name === undefined || name === address || !isOnion(name)) return;
  if (site === undefined && address === onionAddress) return;
  const isOwnBackend = front !== undefined && address === own;
  const whose = isOwnBackend ? `this Onionbalance backend, ${address},` : `${address},`;
  const fault = `the gate serves ${name}, but would sign for ${whose} where its visitors do not look`;
  throw new Error(`${fault}: run postern certify on the key of the address that they use`);
}
