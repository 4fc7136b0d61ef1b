/** The key that signs a ring's list, and the file that it signs. */

import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chmod, link, rename } from 'node:fs/promises';
import { ed25519 } from '@noble/curves/ed25519.js';
import { messageOf } from '../../sdk-ts/errors.js';
import {
  listsAt,
  MAX_RING_FILE_BYTES,
  openRingFile,
  type RingList,
  signRingFile,
} from '../../sdk-ts/wire/ring.js';
import { writePrivateFile } from '../store/private-file.js';
import { parseTextFile } from '../text-file.js';

export type RingTerms = Omit<RingList, 'from' | 'until' | 'random'>;

interface Signing {
  key: string;
  out: string;
  days: number;
  leadMinutes: number;
  random?: string | undefined;
}

const KEY_PREFIX = 'postern-ring-key-1';

/** If `out` has a list in force, that one stays for the lead time. Resolves to the public key and the new list. */
export async function signRing(
  terms: RingTerms,
  { key, out, days, leadMinutes, random = randomBytes(32).toString('hex') }: Signing,
  now: number,
): Promise<{ signer: string; list: RingList }> {
  const secretKey = await loadKey(key, !existsSync(out));
  const signer = Buffer.from(ed25519.getPublicKey(secretKey)).toString('hex');
  const earlier = existsSync(out)
    ? await parseTextFile(out, 2 * MAX_RING_FILE_BYTES, (text) => openRingFile(text, signer))
    : undefined;
  const kept = earlier && leadMinutes > 0 ? listsAt(earlier, now).slice(0, 1) : [];
  // With nothing before it, it starts in the past, for the sake of slow clocks.
  const from = kept[0] ? Math.min(now + leadMinutes * 60, kept[0].until) : now - 86_400;
  const list = { ...terms, from, until: Math.max(from, now) + days * 86_400, random };
  const issued = Math.max(now, (earlier?.issued ?? 0) + 1);
  const text = signRingFile({ version: 1, issued, lists: [...kept, list] }, secretKey);
  if (Buffer.byteLength(text) > MAX_RING_FILE_BYTES) {
    throw new Error(`the list is over ${MAX_RING_FILE_BYTES} bytes, which clients refuse`);
  }
  await writing(out, text, (draft) => chmod(draft, 0o644).then(() => rename(draft, out)));
  return { signer, list };
}

async function loadKey(file: string, mayCreate: boolean): Promise<Uint8Array> {
  if (mayCreate && !existsSync(file)) {
    await writing(file, `${KEY_PREFIX} ${randomBytes(32).toString('hex')}\n`, link);
  }
  return parseTextFile(file, 1024, (text) => {
    const digits = new RegExp(`^${KEY_PREFIX} ([0-9a-f]{64})$`).exec(text.trim())?.[1];
    if (digits === undefined) throw new Error('it is not a ring key, or has a newer format');
    return Buffer.from(digits, 'hex');
  });
}

function writing(...[path, ...rest]: Parameters<typeof writePrivateFile>): Promise<void> {
  return writePrivateFile(path, ...rest).catch((cause: unknown) => {
    throw new Error(`cannot write ${path}: ${messageOf(cause)}`, { cause });
  });
}
