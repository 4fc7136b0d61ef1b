/** An Ed25519 key in a file, and the public file that it signs. */

import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chmod, link, rename } from 'node:fs/promises';
import { ed25519 } from '@noble/curves/ed25519.js';
import { messageOf } from '../../sdk-ts/errors.js';
import { writePrivateFile } from './private-file.js';
import { parseSecretFile } from './secret-file.js';

export interface SigningKey {
  secretKey: Uint8Array;
  /** In hexadecimal. */
  publicKey: string;
}

export async function loadSigningKey(
  file: string,
  kind: 'ring' | 'relays' | 'hidden',
  mayCreate: boolean,
): Promise<SigningKey> {
  const prefix = `postern-${kind}-key-1`;
  if (mayCreate && !existsSync(file)) {
    await writing(file, `${prefix} ${randomBytes(32).toString('hex')}\n`, link);
  }
  const secretKey = await parseSecretFile(file, (text) => {
    const digits = new RegExp(`^${prefix} ([0-9a-f]{64})$`).exec(text.trim())?.[1];
    if (digits === undefined) throw new Error(`it is not a ${kind} key, or has a newer format`);
    return Buffer.from(digits, 'hex');
  });
  return { secretKey, publicKey: Buffer.from(ed25519.getPublicKey(secretKey)).toString('hex') };
}

export async function writeSignedList(path: string, text: string, maxBytes: number): Promise<void> {
  if (Buffer.byteLength(text) > maxBytes) {
    throw new Error(`the list is over ${maxBytes} bytes, which clients refuse`);
  }
  await writing(path, text, (draft) => chmod(draft, 0o644).then(() => rename(draft, path)));
}

function writing(...[path, ...rest]: Parameters<typeof writePrivateFile>): Promise<void> {
  return writePrivateFile(path, ...rest).catch((cause: unknown) => {
    throw new Error(`cannot write ${path}: ${messageOf(cause)}`, { cause });
  });
}
