/** A list that somebody vouches for: a line of JSON, and a line with its Ed25519 signature. */

import { ed25519 } from '@noble/curves/ed25519.js';
import { hex } from '@scure/base';
import * as v from 'valibot';
import { malformed } from '../errors.js';
import { utf8 } from './bytes.js';
import { parseJson } from './json.js';

export interface SignedFormat<Content> {
  schema: v.GenericSchema<Content>;
  /** Signed with the JSON, so that one kind of file cannot pass for another. */
  label: string;
  /** What errors call it. */
  subject: string;
  /** The longest that clients read. */
  maxBytes: number;
}

export function signFile<Content>(
  { schema, label }: SignedFormat<Content>,
  content: Content,
  secretKey: Uint8Array,
): string {
  const json = JSON.stringify(v.parse(schema, content));
  return `${json}\n${hex.encode(ed25519.sign(utf8(label + json), secretKey))}\n`;
}

/** `signer` is the public key, in hexadecimal. */
export function openFile<Content>(
  { schema, label, subject }: SignedFormat<Content>,
  text: string,
  signer: string,
): Content {
  const [, json = '', signature] = /^(.*)\r?\n([0-9a-f]{128})$/.exec(text.trim()) ?? [];
  if (signature === undefined) throw malformed(`${subject} is not in its signed form`);
  const key = hex.decode(signer);
  if (!ed25519.verify(hex.decode(signature), utf8(label + json), key, { zip215: false })) {
    throw malformed(`${subject} is not signed by the key that was given`);
  }
  return parseJson(schema, json, subject);
}
