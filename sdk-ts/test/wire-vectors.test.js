import { ristretto255_oprf } from '@noble/curves/ed25519.js';
import { p384_oprf } from '@noble/curves/nist.js';
import { describe, expect, test } from 'vitest';
import { split } from '#sdk/wire/bytes.js';
import { encodeChallenge, formatOffers, parseOffers } from '#sdk/wire/challenge.js';
import { encodeRequest, encodeResponse, parseRequest, parseResponse } from '#sdk/wire/issuance.js';
import { keyIdOf, parseToken, SIZES, tokenInput, truncateKeyId } from '#sdk/wire/token.js';
import { failure, hex, publicVectors, unhex } from './support/fixtures.js';

const read = (name, context) => publicVectors(`privacy-pass/${name}.json`, context);
const ascii = (text) => Buffer.from(text, 'hex').toString();

describe('public vectors of RFC 9577', () => {
  test('challenges give the token input, and a grease token is refused', (context) => {
    const cases = read('rfc9577-challenge', context);
    const grease = unhex(cases.pop().token_authenticator_input);
    expect(() => parseToken(grease)).toThrow(failure('malformed', 'unknown type 0'));
    expect(cases).toHaveLength(5);
    for (const each of cases) {
      const challenge = encodeChallenge({
        tokenType: Number.parseInt(each.token_type, 16),
        issuerName: ascii(each.issuer_name),
        redemptionContext: unhex(each.redemption_context),
        originInfo: ascii(each.origin_info),
      });
      const input = tokenInput(challenge, unhex(each.nonce), unhex(each.token_key_id));
      expect(hex(input)).toBe(each.token_authenticator_input);
    }
  });

  test.for([0, 1, 2, 5])('headers give the offers of type %i and no others', (type, context) => {
    const cases = read('rfc9577-header', context);
    expect(cases).toHaveLength(3);
    for (const { challenges, 'WWW-Authenticate': header } of cases) {
      const offers = challenges
        .filter((each) => Number(each['token-type']) === type)
        .map((each) => ({
          challenge: unhex(each['token-challenge']),
          publicKey: unhex(each['token-key']),
        }));
      expect(parseOffers(header, type)).toEqual(offers);
      for (const offer of type === 2 ? offers : []) expect(header).toContain(formatOffers([offer]));
    }
  });
});

test.for([
  ['rfc9578-type1', 1, 'single', p384_oprf],
  ['batched-07-single-type5', 5, 'single', ristretto255_oprf],
  ['batched-07-amortized-type1', 1, 'batch', p384_oprf],
  ['batched-07-amortized-type5', 5, 'batch', ristretto255_oprf],
])('public vectors %s: request, response and tokens', ([name, type, framing, suite], context) => {
  const cases = read(name, context);
  expect(cases).not.toEqual([]);
  for (const each of cases) {
    const [nonces, blinds, tokens] = ['nonce', 'blind', 'token'].map((field) =>
      (each[`${field}s`] ?? [each[field]]).map(unhex),
    );
    const keyId = keyIdOf(unhex(each.pkS));

    const request = parseRequest(unhex(each.token_request), framing);
    expect(request).toMatchObject({ type, truncatedKeyId: truncateKeyId(keyId) });
    expect(hex(encodeRequest(request, framing))).toBe(each.token_request);
    const evaluation = parseResponse(type, unhex(each.token_response), framing);
    expect(hex(encodeResponse(type, evaluation, framing))).toBe(each.token_response);

    // The proof holds only if every part was cut out at the right place.
    const { element, proof } = SIZES[type];
    const items = nonces.map((nonce, index) => ({
      input: tokenInput(unhex(each.token_challenge), nonce, keyId),
      blind: blinds[index],
      blinded: split(request.elements, element)[index],
      evaluated: split(evaluation, element)[index],
    }));
    const outputs = suite.voprf.finalizeBatch(items, unhex(each.pkS), evaluation.slice(-proof));
    expect(tokens.map(parseToken)).toEqual(
      items.map(({ input }, index) => ({
        type,
        nonce: nonces[index],
        challengeDigest: keyIdOf(unhex(each.token_challenge)),
        keyId,
        input,
        authenticator: outputs[index],
      })),
    );
  }
});
