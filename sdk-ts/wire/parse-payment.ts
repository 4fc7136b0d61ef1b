/** Reads `Postern-Work`. It is apart from `work.ts` so that no page downloads the parser. */

import { type Dictionary, parseDictionary } from 'structured-headers';
import * as v from 'valibot';
import { malformed } from '../errors.js';
import { fromBase64url, split } from './bytes.js';
import { unixTime, wholeNumber } from './json.js';
import { MAX_PRICE, type Payment, PROOF_BYTES } from './work.js';

/** The header is a structured dictionary (RFC 9651, section 3.2). */
export function parsePayment(header: string): Payment {
  let members: Dictionary;
  try {
    members = parseDictionary(header);
  } catch {
    throw malformed('Postern-Work is not a list of NAME=VALUE');
  }
  const member = <Value>(name: string, schema: v.GenericSchema<Value>): Value => {
    const [value] = members.get(name) ?? [];
    if (v.is(schema, value)) return value;
    throw malformed(`Postern-Work has a missing or invalid ${name}`);
  };
  const price = member('price', wholeNumber(0, MAX_PRICE));
  const expires = member('expires', unixTime);
  const encoded = member('proofs', v.optional(v.string())) ?? '';
  const proofs = fromBase64url(encoded, 'the list of proofs');
  if (proofs.length % PROOF_BYTES !== 0) {
    throw malformed(`the proofs in Postern-Work are not ${PROOF_BYTES} bytes each`);
  }
  return { price, expires, proofs: split(proofs, PROOF_BYTES) };
}
