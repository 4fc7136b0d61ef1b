/** The onion service's identity key, as tor stores it. */

import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../sdk-ts/errors.js';
import { type Onion, withFreed } from '../../sdk-ts/onion/module.js';
import type { Identity } from '../../wasm-core/pkg/onion/onion.js';

const HEADER = Buffer.from('== ed25519v1-secret: type0 ==\0\0\0');
const KEY_BYTES = 64;

/** Reads the key in tor's `HiddenServiceDir`, and holds it only while `use` runs. */
export async function withIdentity<Result>(
  onion: Onion,
  folder: string,
  use: (identity: Identity) => Result,
): Promise<Result> {
  const path = join(folder, 'hs_ed25519_secret_key');
  const bytes = await readFile(path).catch((cause: unknown) => {
    throw new Error(`cannot read the onion service's key: ${messageOf(cause)}`, { cause });
  });
  try {
    const [header, key] = [bytes.subarray(0, HEADER.length), bytes.subarray(HEADER.length)];
    if (!header.equals(HEADER) || key.length !== KEY_BYTES) {
      throw new Error(`${path} is not the secret key of a v3 onion service`);
    }
    return withFreed(new onion.Identity(key), use);
  } finally {
    bytes.fill(0);
  }
}
