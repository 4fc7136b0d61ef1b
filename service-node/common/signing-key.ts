/** Ed25519 keys in files, and the signed lists of rings and relays. */

import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chmod, rename } from 'node:fs/promises';
import { ed25519 } from '@noble/curves/ed25519.js';
import { hex } from '@scure/base';
import { openFile, type SignedFormat, signFile } from '../../sdk-ts/wire/signed-file.js';
import { cannot } from './errors.js';
import { createSecretFile, parseSecretFile, writePrivateFile } from './secret-file.js';
import { parseTextFile } from './text-file.js';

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
    const line = `${prefix} ${randomBytes(32).toString('hex')}`;
    await createSecretFile(file, line).catch(cannot(`write ${file}`));
  }
  const secretKey = await parseSecretFile(file, (text) => {
    const digits = new RegExp(`^${prefix} ([0-9a-f]{64})$`).exec(text.trim())?.[1];
    if (digits === undefined) throw new Error(`it is not a ${kind} key, or has a newer format`);
    return Buffer.from(digits, 'hex');
  });
  return { secretKey, publicKey: hex.encode(ed25519.getPublicKey(secretKey)) };
}

/** Checks the signature, and gives the list to `use`. Every error names the file. */
export function readSignedList<List, Result>(
  format: SignedFormat<List>,
  path: string,
  signer: string,
  use: (list: List, text: string) => Result,
): Promise<Result> {
  // It may have been saved as UTF-16.
  return parseTextFile(path, 2 * format.maxBytes, (text) =>
    use(openFile(format, text, signer), text),
  );
}

/** Signs what `next` makes of the list in `out`, and replaces that. The first list makes the key. */
export async function writeSignedList<List extends { issued: number }>(
  format: SignedFormat<List>,
  { kind, key, out }: { kind: 'ring' | 'relays'; key: string; out: string },
  now: number,
  next: (issued: number, earlier: List | undefined) => List,
): Promise<{ signer: string; list: List }> {
  const isFirst = !existsSync(out);
  const { secretKey, publicKey: signer } = await loadSigningKey(key, kind, isFirst);
  const earlier = isFirst ? undefined : await readSignedList(format, out, signer, (it) => it);
  const list = next(Math.max(now, (earlier?.issued ?? 0) + 1), earlier);
  const text = signFile(format, list, secretKey);
  if (Buffer.byteLength(text) > format.maxBytes) {
    throw new Error(`the list is over ${format.maxBytes} bytes, which clients refuse`);
  }
  const publish = (draft: string) => chmod(draft, 0o644).then(() => rename(draft, out));
  await writePrivateFile(out, text, publish).catch(cannot(`write ${out}`));
  return { signer, list };
}
