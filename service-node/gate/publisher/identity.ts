/** Finds and reads the identity key that `--onion-keys` names. */

import { readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { loadOnion, type Onion, withFreed } from '../../../sdk-ts/onion/module.js';
import type { Identity } from '../../../wasm-core/pkg/onion/onion.js';
import { cannot, codeOf } from '../../common/errors.js';
import { readSecretFile } from '../../common/secret-file.js';
import { frontsIn } from '../../tor/service-folder.js';
import { parseIdentityKey } from './identity-formats.js';

const TOR_FILE = 'hs_ed25519_secret_key';

/** `keys` is a key file, tor's `HiddenServiceDir`, or a folder with Onionbalance's `NAME.key`. */
export async function identityFileAt(keys: string): Promise<string> {
  let names: string[];
  try {
    names = await readdir(keys);
  } catch (error) {
    // A user who may not list a folder may still be allowed to read the key in it.
    return codeOf(error) === 'EACCES' ? join(keys, TOR_FILE) : keys;
  }
  const others = names.includes(TOR_FILE) ? [] : names.filter((name) => name.endsWith('.key'));
  if (others.length > 1) throw new Error(`${keys} holds ${others.length} keys: name one of them`);
  return join(keys, others[0] ?? TOR_FILE);
}

/** Holds the key only while `use` runs. */
export async function withIdentity<Result>(
  onion: Onion,
  keys: string,
  use: (identity: Identity) => Result,
): Promise<Result> {
  const path = await identityFileAt(keys);
  if (basename(path) === TOR_FILE) await refuseBackend(dirname(path));
  const action = `read the onion service's key ${path}`;
  const key = await readSecretFile(path, parseIdentityKey).catch(cannot(action));
  try {
    return withFreed(new onion.Identity(key), use);
  } finally {
    key.fill(0);
  }
}

export async function addressOfKeys(keys: string): Promise<string> {
  return withIdentity(await loadOnion(), keys, (identity) => identity.address());
}

/** What a backend's key signs is filed under an address that no visitor asks for. */
async function refuseBackend(folder: string): Promise<void> {
  const [front] = await frontsIn(folder);
  if (front === undefined) return;
  const fault = `${folder} is an Onionbalance backend of ${front}, and its key cannot sign for that`;
  const fix = "run postern certify on Onionbalance's key file, and give the gate --signers";
  throw new Error(`${fault}: ${fix}`);
}
