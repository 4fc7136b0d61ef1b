/** The onion service's identity key, as tor stores it. */

import { join } from 'node:path';
import { messageOf } from '../../../sdk-ts/errors.js';
import { type Onion, withFreed } from '../../../sdk-ts/onion/module.js';
import type { Identity } from '../../../wasm-core/pkg/onion/onion.js';
import { readSecretFile } from '../../common/secret-file.js';

const HEADER = Buffer.from('== ed25519v1-secret: type0 ==\0\0\0');
const KEY_BYTES = 64;

export const identityFileIn = (folder: string): string => join(folder, 'hs_ed25519_secret_key');

/** Reads the key in tor's `HiddenServiceDir`, and holds it only while `use` runs. */
export async function withIdentity<Result>(
  onion: Onion,
  folder: string,
  use: (identity: Identity) => Result,
): Promise<Result> {
  const path = identityFileIn(folder);
  const key = await readSecretFile(path, keyIn).catch((cause: unknown) => {
    throw new Error(`cannot read the onion service's key ${path}: ${messageOf(cause)}`, { cause });
  });
  try {
    return withFreed(new onion.Identity(key), use);
  } finally {
    key.fill(0);
  }
}

function keyIn(bytes: Buffer): Uint8Array {
  const [header, key] = [bytes.subarray(0, HEADER.length), bytes.subarray(HEADER.length)];
  if (header.equals(HEADER) && key.length === KEY_BYTES) return Uint8Array.from(key);
  throw new Error('it is not the secret key of a v3 onion service');
}
