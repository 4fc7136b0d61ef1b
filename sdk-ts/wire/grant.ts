/** `Postern-Grant`: a count, and one quoted parameter. */

import { malformed } from '../errors.js';
import { fromBase64url, toBase64url } from './bytes.js';

/** As a client gets it, and sends it back in place of work. */
export interface SealedGrant {
  /** The most that it pays for. */
  tokens: number;
  /** Only the gate can read this. */
  sealed: Uint8Array;
}

/** Stricter than RFC 9651, under which a second `subject` would quietly replace the site's own. */
const FIELD = /^([1-9]\d{0,5})[ \t]*;[ \t]*(\w+)="([ !#-[\]-~]{1,256})"$/;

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
  const [, tokens, found, value] = FIELD.exec(header) ?? [];
  return found === name && value ? { tokens: Number(tokens), value } : undefined;
}
