/** What is known under one blinded key, and how uploads and time change it. Times are Unix seconds. */

import { DirectoryRefusal } from './refusal.js';

export interface Entry {
  /** It outlives its descriptor, until every certificate that was accepted has expired. */
  highest?: { revision: string; digest: string; until: number } | undefined;
  descriptorUntil?: number | undefined;
  commitmentsUntil?: number | undefined;
  /** After this an update is charged like a new record, so that no slot is bought for ever. */
  paidUntil?: number | undefined;
}

export interface DescriptorFacts {
  revision: bigint;
  digest: string;
  lifetimeMinutes: number;
  expires: number;
}

/** The same descriptor again extends its stay, but by no less than this: each write costs a sync. */
const LEAST_RENEWAL_SECONDS = 60;

/** Whether it takes a slot in the table. */
export function isServed(entry: Entry | undefined): boolean {
  return (entry?.descriptorUntil ?? entry?.commitmentsUntil) !== undefined;
}

/** Returns `entry` itself if nothing changes. */
export function withDescriptor(entry: Entry, facts: DescriptorFacts, now: number): Entry {
  const { revision, digest, lifetimeMinutes, expires } = facts;
  const { highest } = entry;
  const descriptorUntil = Math.min(now + lifetimeMinutes * 60, expires);
  if (highest?.digest === digest) {
    const gain = descriptorUntil - (entry.descriptorUntil ?? -Infinity);
    return gain < LEAST_RENEWAL_SECONDS ? entry : { ...entry, descriptorUntil };
  }
  if (highest && revision <= BigInt(highest.revision)) {
    const message = `revision ${revision} is not above ${highest.revision}, which was published before`;
    throw new DirectoryRefusal('old-revision', message);
  }
  const until = Math.max(expires, highest?.until ?? 0);
  return { ...entry, descriptorUntil, highest: { revision: String(revision), digest, until } };
}

/** Returns `entry` itself if nothing has expired, and undefined if everything has. */
export function withoutExpired(entry: Entry, now: number): Entry | undefined {
  const isOver = (until: number | undefined): boolean => until !== undefined && now > until;
  let rest = entry;
  if (isOver(entry.descriptorUntil)) rest = { ...rest, descriptorUntil: undefined };
  if (isOver(entry.commitmentsUntil)) rest = { ...rest, commitmentsUntil: undefined };
  if (isOver(entry.highest?.until)) rest = { ...rest, highest: undefined };
  return isServed(rest) || rest.highest ? rest : undefined;
}

/** Only the revision, for a key that no client asks for any more. */
export function retired(entry: Entry): Entry {
  return isServed(entry) ? { highest: entry.highest } : entry;
}
