/** What a `HiddenServiceDir` says of its service: its address, and under Onionbalance its fronts. */

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseTextFile } from '../common/text-file.js';
import { parseTorrc } from './torrc-reader.js';

const MAX_BYTES = 65_536;

export const frontsFileIn = (folder: string): string => join(folder, 'ob_config');

/** Undefined until tor has made it, and for a user who may not look into the folder. */
export async function ownAddressIn(folder: string): Promise<string | undefined> {
  const path = join(folder, 'hostname');
  if (!existsSync(path)) return undefined;
  return parseTextFile(path, MAX_BYTES, (text) => /^[a-z2-7]{56}\.onion/.exec(text)?.[0]);
}

/** The addresses for which it is an Onionbalance backend. None if no `ob_config` can be seen. */
export async function frontsIn(folder: string): Promise<string[]> {
  const path = frontsFileIn(folder);
  return existsSync(path) ? parseTextFile(path, MAX_BYTES, parseFronts) : [];
}

/** The addresses that visitors use. A backend's own is for Onionbalance alone. */
export async function publicAddressesIn(folder: string): Promise<string[]> {
  const fronts = await frontsIn(folder);
  if (fronts.length > 0) return fronts;
  const own = await ownAddressIn(folder);
  return own === undefined ? [] : [own];
}

function parseFronts(text: string): string[] {
  const fronts = parseTorrc(text)
    .filter(([key]) => key === 'masteronionaddress')
    .map(([, value]) => value);
  if (fronts.length === 0) throw new Error('it needs the line "MasterOnionAddress FRONT.onion"');
  if (fronts.every((it) => /^[a-zA-Z2-7]{56}\.onion$/.test(it))) {
    return fronts.map((it) => it.toLowerCase());
  }
  throw new Error('after MasterOnionAddress, tor takes 56 characters and .onion, and nothing else');
}
