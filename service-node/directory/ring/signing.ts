/** Signs a ring's list. */

import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import {
  listsAt,
  MAX_RING_FILE_BYTES,
  openRingFile,
  type RingList,
  signRingFile,
} from '../../../sdk-ts/wire/ring.js';
import { loadSigningKey, writeSignedList } from '../../common/signing-key.js';
import { parseTextFile } from '../../common/text-file.js';

export type RingSettings = Omit<RingList, 'from' | 'until' | 'random'>;

interface Signing {
  key: string;
  out: string;
  days: number;
  leadMinutes: number;
  random?: string | undefined;
}

/** If `out` has a list in force, that one stays for the lead time. Resolves to the public key and the new list. */
export async function signRing(
  settings: RingSettings,
  { key, out, days, leadMinutes, random = randomBytes(32).toString('hex') }: Signing,
  now: number,
): Promise<{ signer: string; list: RingList }> {
  const { secretKey, publicKey: signer } = await loadSigningKey(key, 'ring', !existsSync(out));
  const earlier = existsSync(out)
    ? await parseTextFile(out, 2 * MAX_RING_FILE_BYTES, (text) => openRingFile(text, signer))
    : undefined;
  const kept = earlier && leadMinutes > 0 ? listsAt(earlier, now).slice(0, 1) : [];
  // With nothing before it, it starts in the past, for the sake of slow clocks.
  const from = kept[0] ? Math.min(now + leadMinutes * 60, kept[0].until) : now - 86_400;
  const list = { ...settings, from, until: Math.max(from, now) + days * 86_400, random };
  const issued = Math.max(now, (earlier?.issued ?? 0) + 1);
  const text = signRingFile({ version: 1, issued, lists: [...kept, list] }, secretKey);
  await writeSignedList(out, text, MAX_RING_FILE_BYTES);
  return { signer, list };
}
