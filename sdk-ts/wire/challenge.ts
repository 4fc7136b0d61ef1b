/** The `PrivateToken` challenge (RFC 9577, section 2.1). */

import { parseAuthHeader } from './auth-header.js';
import {
  type Bytes,
  concat,
  fromBase64url,
  readUint16,
  toBase64url,
  uint16,
  utf8,
  withLength,
} from './bytes.js';

export interface ChallengeFields {
  tokenType: number;
  issuerName: string;
  redemptionContext?: Uint8Array;
  originInfo?: string;
}

/** One challenge in a header, with the public key that it names. */
export interface Offer {
  challenge: Uint8Array;
  publicKey: Uint8Array;
}

export function encodeChallenge(fields: ChallengeFields): Bytes {
  const context = fields.redemptionContext ?? new Uint8Array();
  return concat([
    uint16(fields.tokenType),
    withLength(utf8(fields.issuerName)),
    Uint8Array.of(context.length),
    context,
    withLength(utf8(fields.originInfo ?? '')),
  ]);
}

/** A site's only challenge. It is the same for everyone, so it can neither tag nor go stale. */
export function siteChallenge(tokenType: number, site: string): Bytes {
  return encodeChallenge({ tokenType, issuerName: site });
}

export function formatOffers(offers: readonly Offer[]): string {
  const format = ({ challenge, publicKey }: Offer): string =>
    `PrivateToken challenge="${toBase64url(challenge)}", token-key="${toBase64url(publicKey)}"`;
  return offers.map(format).join(', ');
}

export function offersTokens(header: string): boolean {
  return parseAuthHeader(header).some(({ scheme }) => scheme === 'privatetoken');
}

/** The offers of one token type. Other schemes and types, grease included, are skipped. */
export function parseOffers(header: string, tokenType: number): Offer[] {
  return parseAuthHeader(header).flatMap(({ scheme, parameters }) => {
    if (scheme !== 'privatetoken') return [];
    const challenge = fromBase64url(parameters.get('challenge') ?? '', 'the challenge');
    if (challenge.length < 2 || readUint16(challenge) !== tokenType) return [];
    const publicKey = fromBase64url(parameters.get('token-key') ?? '', 'the token key');
    return [{ challenge, publicKey }];
  });
}
