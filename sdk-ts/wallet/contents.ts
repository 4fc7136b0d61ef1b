/** The stored form of one site's wallet. */

import * as v from 'valibot';
import { messageOf, PosternError } from '../errors.js';
import { parseJson, unixTime } from '../wire/json.js';

const FORMAT_VERSION = 1;

const schema = v.object({
  version: v.literal(FORMAT_VERSION),
  /** Tokens in base64url, by the public key that they were issued under. */
  purses: v.array(
    v.object({
      key: v.string(),
      keyClass: v.string(),
      notAfter: unixTime,
      tokens: v.array(v.string()),
    }),
  ),
  /** The keys that the site has named within the last day. */
  sightings: v.array(v.object({ key: v.string(), at: unixTime })),
  /** When tokens were spent within the last minute. */
  spends: v.array(unixTime),
  /** No purse lasts longer than `maxTokenSeconds` from when it was filled. */
  isCapped: v.optional(v.boolean()),
});

export type Contents = v.InferOutput<typeof schema>;
export type Purse = Contents['purses'][number];

export function parseContents(text: string | null | undefined): Contents {
  if (text === null || text === undefined) {
    return { version: FORMAT_VERSION, purses: [], sightings: [], spends: [], isCapped: true };
  }
  try {
    const { version } = parseJson(v.object({ version: v.number() }), text, 'it');
    if (version > FORMAT_VERSION) throw new Error('a later version of Postern wrote it');
    return parseJson(schema, text, 'it');
  } catch (cause) {
    const message = `the stored wallet cannot be read, and was left as it is: ${messageOf(cause)}`;
    throw new PosternError('storage', message, { cause });
  }
}
