/** Signs a ring's list. */

import { randomBytes } from 'node:crypto';
import { listsAt, RING_FILE, type RingFile, type RingList } from '../../../sdk-ts/wire/ring.js';
import { writeSignedList } from '../../common/signing-key.js';

export type RingSettings = Omit<RingList, 'from' | 'until' | 'random'>;

export interface SignOptions {
  key: string;
  out: string;
  days: number;
  leadMinutes: number;
  random?: string | undefined;
}

/** If `out` has a list in force, that one stays for the lead time. Resolves to the public key and the new list. */
export async function signRing(
  settings: RingSettings,
  { key, out, days, leadMinutes, random = randomBytes(32).toString('hex') }: SignOptions,
  now: number,
): Promise<{ signer: string; list: RingList }> {
  const next = (issued: number, earlier: RingFile | undefined): RingFile => {
    const kept = earlier && leadMinutes > 0 ? listsAt(earlier, now).slice(0, 1) : [];
    // With nothing before it, it starts in the past, for the sake of slow clocks.
    const from = kept[0] ? Math.min(now + leadMinutes * 60, kept[0].until) : now - 86_400;
    const list = { ...settings, from, until: Math.max(from, now) + days * 86_400, random };
    return { version: 1, issued, lists: [...kept, list] };
  };
  const paths = { kind: 'ring', key, out } as const;
  const { signer, list: file } = await writeSignedList(RING_FILE, paths, now, next);
  return { signer, list: file.lists.at(-1) as RingList };
}
