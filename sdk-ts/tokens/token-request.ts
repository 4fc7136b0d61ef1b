/** One batch of tokens, from blinded request to finished tokens. */

import { messageOf, PosternError } from '../errors.js';
import { type Bytes, concat, randomBytes, toBase64url } from '../wire/bytes.js';
import { siteChallenge } from '../wire/challenge.js';
import { encodeRequest, parseResponse } from '../wire/issuance.js';
import { keyIdOf, NONCE_BYTES, RISTRETTO255, tokenInput, truncateKeyId } from '../wire/token.js';

export type Blind = (inputs: readonly Uint8Array[]) => {
  elements: Uint8Array;
  /** One authenticator for each input. Throws unless the proof holds. Call it once. */
  finalize(publicKey: Uint8Array, evaluation: Uint8Array): Uint8Array[];
};

export interface TokenRequest {
  body: Bytes;
  /** The tokens in base64url, if the response proves that it was made under the key. */
  complete(response: Uint8Array): string[];
}

/** The challenge is built here, from the site's name, so the gate has no way to mark it. */
export function createTokenRequest(
  blind: Blind,
  site: string,
  publicKey: Uint8Array,
  count: number,
): TokenRequest {
  const [challenge, keyId] = [siteChallenge(RISTRETTO255, site), keyIdOf(publicKey)];
  const inputs = Array.from({ length: count }, () =>
    tokenInput(challenge, randomBytes(NONCE_BYTES), keyId),
  );
  const { elements, finalize } = blind(inputs);
  const request = { type: RISTRETTO255, truncatedKeyId: truncateKeyId(keyId), elements } as const;

  return {
    body: encodeRequest(request, 'batch'),
    complete(response) {
      try {
        const authenticators = finalize(publicKey, parseResponse(RISTRETTO255, response, 'batch'));
        return inputs.map((input, index) =>
          toBase64url(concat([input, ...authenticators.slice(index, index + 1)])),
        );
      } catch (cause) {
        const message = `the site did not prove that it used its public key, so the tokens could mark you and were discarded (${messageOf(cause)})`;
        throw new PosternError('bad-proof', message, { cause });
      }
    },
  };
}
