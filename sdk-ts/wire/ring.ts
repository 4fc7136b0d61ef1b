/** The routes and formats of a ring of directories. */

import * as v from 'valibot';
import { enclaveRequirements } from './enclave.js';
import { hex32, origin, unixTime, wholeNumber } from './json.js';
import type { SignedFormat } from './signed-file.js';

export const RING_ROUTES = {
  list: '/ring/1/list',
  offers: '/ring/1/offers',
  index: '/ring/1/index',
  query: '/ring/1/query',
  /** These two are for other members. */
  claim: '/ring/1/claim',
  parts: '/ring/1/parts',
} as const;

export const DIGEST_BYTES = 32;
export const MAX_MEMBERS = 512;
export const MAX_SERVERS = 8;
export const MAX_SYNC_SECONDS = 600;
/** A byte for each slot of the largest snapshot. */
export const MAX_SHARE_BYTES = 65_536;

const member = v.object({
  url: origin,
  /** Members that one party runs. No two of a family are asked together. */
  family: v.string(),
});

const ringList = v.pipe(
  v.object({
    from: unixTime,
    until: unixTime,
    /** Decides the order of members and records. */
    random: hex32,
    servers: wholeNumber(2, MAX_SERVERS),
    threshold: wholeNumber(1, MAX_SERVERS - 1),
    syncSeconds: wholeNumber(1, MAX_SYNC_SECONDS),
    enclave: v.optional(enclaveRequirements),
    members: v.pipe(v.array(member), v.maxLength(MAX_MEMBERS)),
  }),
  v.check(
    ({ servers, threshold, members }) =>
      threshold < servers &&
      new Set(members.map(({ family }) => family)).size >= servers &&
      new Set(members.map(({ url }) => url)).size === members.length,
  ),
);
export type RingList = v.InferOutput<typeof ringList>;

const ringFile = v.object({
  version: v.literal(1),
  issued: unixTime,
  /** The one in force and the next, so that records are in place before clients move. */
  lists: v.pipe(v.array(ringList), v.minLength(1), v.maxLength(2)),
});
export type RingFile = v.InferOutput<typeof ringFile>;

export const RING_FILE: SignedFormat<RingFile> = {
  schema: ringFile,
  label: 'Postern ring v1\0',
  subject: "the ring's list",
  maxBytes: 256 * 1024,
};

/** The one that clients use, and any that is still to come. Empty if none is in force. */
export function listsAt({ lists }: RingFile, now: number): RingList[] {
  const live = lists.filter(({ until }) => now < until);
  const current = live.findLastIndex(({ from }) => from <= now);
  return current < 0 ? [] : live.slice(current);
}

/** How many wrong answers a block can correct and name. */
export function liarsTolerated({ servers, threshold }: RingList): number {
  return Math.floor((servers - threshold - 1) / 2);
}
