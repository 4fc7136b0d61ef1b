/** `Postern-Grant`, a structured field (RFC 9651, section 3.3): a count, and one string parameter. */

import { parseItem } from 'structured-headers';
import * as v from 'valibot';
import { malformed } from '../errors.js';
import { fromBase64url, toBase64url } from './bytes.js';
import { wholeNumber } from './json.js';

/** As a client gets it, and sends it back in place of work. */
export interface SealedGrant {
  /** The most that it pays for. */
  tokens: number;
  /** Only the gate can read this. */
  sealed: Uint8Array;
}

const MAX_TOKENS = 999_999;
const MAX_HEADER_LENGTH = 1024;

export function formatGrant({ tokens, sealed }: SealedGrant): string {
  return `${tokens}; sealed="${toBase64url(sealed)}"`;
}

export function parseGrant(header: string): SealedGrant {
  const grant = parseGrantField(header, 'sealed');
  if (grant === undefined) throw malformed('the grant is not one that a gate has sealed');
  return { tokens: grant.tokens, sealed: fromBase64url(grant.value, 'the grant') };
}

/** The site writes the parameter `subject`, and the gate `sealed`. Undefined if it is malformed. */
export function parseGrantField(
  header: string,
  name: 'subject' | 'sealed',
): { tokens: number; value: string } | undefined {
  if (header.length > MAX_HEADER_LENGTH) return undefined;
  try {
    const [tokens, parameters] = parseItem(header);
    const value = parameters.get(name);
    if (parameters.size !== 1 || typeof value !== 'string' || value === '') return undefined;
    return v.is(wholeNumber(1, MAX_TOKENS), tokens) ? { tokens, value } : undefined;
  } catch {
    return undefined;
  }
}
