/** The signed list of relays. */

import * as v from 'valibot';
import { fromBase64url } from './bytes.js';
import { hex32, origin, unixTime } from './json.js';
import { siteOf } from './names.js';
import { DAY_SECONDS } from './relay.js';
import type { SignedFormat } from './signed-file.js';

export const MAX_RELAYS = 256;
export const SETUP_KEY_BYTES = 32;

const site = v.pipe(
  v.string(),
  v.check((name) => siteOf(name) === name),
);

export const listedRelay = v.object({
  url: origin,
  /** Relays that one party runs. No path has two of a family. */
  family: v.string(),
  key: hex32,
  /** One for each day, in base64url. */
  setupKeys: v.pipe(v.string(), v.regex(/^[\w-]*={0,2}$/)),
  directory: v.optional(site),
  issuer: v.optional(site),
});
export type ListedRelay = v.InferOutput<typeof listedRelay>;

const relayList = v.object({
  version: v.literal(1),
  issued: unixTime,
  until: unixTime,
  firstDay: unixTime,
  relays: v.pipe(v.array(listedRelay), v.maxLength(MAX_RELAYS)),
});
export type RelayList = v.InferOutput<typeof relayList>;

export const RELAY_LIST: SignedFormat<RelayList> = {
  schema: relayList,
  label: 'Postern relays v1\0',
  subject: 'the list of relays',
  maxBytes: 512 * 1024,
};

export function dayOf(seconds: number): number {
  return Math.floor(seconds / DAY_SECONDS);
}

/** The keys of `days` days, skipping `skipped`. Undefined unless it has them all. */
export function setupKeysOf(relay: ListedRelay, skipped: number, days = 1): Uint8Array | undefined {
  const keys = fromBase64url(relay.setupKeys, "a relay's set-up keys");
  const [start, end] = [skipped * SETUP_KEY_BYTES, (skipped + days) * SETUP_KEY_BYTES];
  return start >= 0 && end <= keys.length ? keys.subarray(start, end) : undefined;
}
