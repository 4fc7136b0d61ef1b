/** The issuer directory (RFC 9578, section 4), with Postern's `class` and `not-after`. */

import * as v from 'valibot';
import { fromBase64url, toBase64url } from './bytes.js';
import { parseJson, unixTime, wholeNumber } from './json.js';

/** What can earn a token. Each class has keys of its own. */
export const KEY_CLASSES = ['work', 'member'] as const;
export type KeyClass = (typeof KEY_CLASSES)[number];

/** Clients stop dealing with a site that names more keys than these. */
export const MAX_KEYS_AT_ONCE = 4;
export const MAX_KEYS_A_DAY = 8;
/** A committed key that is current for less than this could be meant for one visitor. */
export const MIN_KEY_SECONDS = 3600;

export interface ListedKey {
  type: number;
  publicKey: Uint8Array;
  /** What earns tokens under this key. A string, so that a later class is no error. */
  keyClass: string;
  /** Unix seconds. */
  notBefore: number;
  notAfter: number;
}

export interface IssuerDirectory {
  requestUri: string;
  keys: readonly ListedKey[];
}

const schema = v.object({
  'issuer-request-uri': v.string(),
  'token-keys': v.array(
    v.object({
      'token-type': wholeNumber(0),
      'token-key': v.string(),
      class: v.string(),
      'not-before': unixTime,
      'not-after': unixTime,
    }),
  ),
});

export function formatIssuerDirectory({ requestUri, keys }: IssuerDirectory): string {
  return JSON.stringify({
    'issuer-request-uri': requestUri,
    'token-keys': keys.map((key) => ({
      'token-type': key.type,
      'token-key': toBase64url(key.publicKey),
      class: key.keyClass,
      'not-before': key.notBefore,
      'not-after': key.notAfter,
    })),
  } satisfies v.InferInput<typeof schema>);
}

export function parseIssuerDirectory(text: string): IssuerDirectory {
  const json = parseJson(schema, text, 'the issuer directory');
  return {
    requestUri: json['issuer-request-uri'],
    keys: json['token-keys'].map((key) => ({
      type: key['token-type'],
      publicKey: fromBase64url(key['token-key'], 'a key in the issuer directory'),
      keyClass: key.class,
      notBefore: key['not-before'],
      notAfter: key['not-after'],
    })),
  };
}

/**
 * How long a client keeps a token, whatever the site says, since a marked token marks for that long.
 * It is what a gate gives by default (the rest of the key's term, and the next), and an hour for clocks.
 */
export function maxTokenSeconds(keyClass: string): number {
  return (keyClass === 'member' ? 60 : 2) * 86_400 + 3600;
}
