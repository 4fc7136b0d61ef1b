/** The stored form of one site's wallet. */

import * as v from 'valibot';
import { unixTime } from '../wire/json.js';
import { parseStored } from './storage.js';

const FORMAT_VERSION = 1;

/** Tokens in base64url, and the public key that they were issued under. */
const purse = v.object({
  key: v.string(),
  keyClass: v.string(),
  notAfter: unixTime,
  tokens: v.array(v.string()),
});
const schema = v.object({
  version: v.literal(FORMAT_VERSION),
  purses: v.array(purse),
  /** The keys that the site has named within the last day. */
  sightings: v.array(v.object({ key: v.string(), at: unixTime })),
  /** When tokens were spent within the last minute. */
  spends: v.array(unixTime),
  /** The same for the further tokens of a pass that needs several. */
  topUps: v.optional(v.array(unixTime)),
  /** No purse lasts longer than `maxTokenSeconds` from when it was filled. */
  isCapped: v.optional(v.boolean()),
});

export type Contents = v.InferOutput<typeof schema>;
export type Purse = Contents['purses'][number];

export function parseContents(text: string | null | undefined): Contents {
  if (text === null || text === undefined) {
    return { version: FORMAT_VERSION, purses: [], sightings: [], spends: [], isCapped: true };
  }
  return parseStored(schema, FORMAT_VERSION, text, 'wallet');
}
