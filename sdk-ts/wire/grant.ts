/** `Postern-Grant` as a client gets it, and sends it back in place of work. */

import { fromBase64url, malformed, toBase64url } from './bytes.js';

export interface SealedGrant {
  /** The most that it pays for. */
  tokens: number;
  /** Only the gate can read this. */
  sealed: Uint8Array;
}

const GRANT = /^([1-9]\d{0,5}); sealed="([\w=-]{1,512})"$/;

export function formatGrant({ tokens, sealed }: SealedGrant): string {
  return `${tokens}; sealed="${toBase64url(sealed)}"`;
}

export function parseGrant(header: string): SealedGrant {
  const [, tokens, sealed] = GRANT.exec(header) ?? [];
  if (sealed === undefined) throw malformed('the grant is not one that a gate has sealed');
  return { tokens: Number(tokens), sealed: fromBase64url(sealed, 'the grant') };
}
