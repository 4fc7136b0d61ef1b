import { readFileSync } from 'node:fs';
import { ristretto255_oprf } from '@noble/curves/ed25519.js';
import { p384_oprf } from '@noble/curves/nist.js';
import { describe, expect, test } from 'vitest';
import { loadArithmetic, loadWasmArithmetic } from '#sdk/tokens/arithmetic.js';
import { blind as nobleBlind } from '#sdk/tokens/noble-arithmetic.js';
import { createTokenRequest } from '#sdk/tokens/token-request.js';
import { concat, split } from '#sdk/wire/bytes.js';
import { initSync, SecretKey, Suite } from '../../dist/wasm-core/pkg/issuer/issuer.js';
import { BlindedBatch } from '../../dist/wasm-core/pkg/wallet/wallet.js';
import { failure, root, seeded } from './support/fixtures.js';
import { answerBatch, keyOfToken, makeKey, readBatch } from './support/protocol.js';

initSync({ module: readFileSync(new URL('dist/wasm-core/pkg/issuer/issuer_bg.wasm', root)) });
const wasmBlind = await loadWasmArithmetic();

const KEY_INFO = Buffer.from('PrivacyPass');
const inputsFor = (count) => Array.from({ length: count }, (_, at) => seeded(`${count} ${at}`, 98));

function seededRandom(label) {
  let calls = 0;
  return (length) => seeded(`${label} ${calls++}`, length);
}

test.each([1, 2, 4, 16, 32])("our wallet finalizes noble's batch of %i", (count) => {
  const { voprf } = ristretto255_oprf;
  const { secretKey, publicKey } = voprf.deriveKeyPair(seeded(`key ${count}`, 32), KEY_INFO);
  const inputs = inputsFor(count);
  const batch = new BlindedBatch(concat(inputs), seeded(`blinds ${count}`, 32));
  const blinded = split(batch.elements(), 32);
  const answer = voprf.blindEvaluateBatch(secretKey, publicKey, blinded, seededRandom(count));
  const outputs = batch.finalize(publicKey, concat([...answer.evaluated, answer.proof]));
  expect(split(outputs, 64)).toEqual(inputs.map((input) => voprf.evaluate(secretKey, input)));
});

describe.each([
  ['Ristretto255', ristretto255_oprf.voprf, 32],
  ['P384', p384_oprf.voprf, 49],
])('our %s issuer', (suite, voprf, size) => {
  test.each([1, 2, 3, 16])("derives noble's key and serves its batch of %i", (count) => {
    const seed = seeded(`key ${count}`, 32);
    const [ours, theirs] = [new SecretKey(Suite[suite], seed), voprf.deriveKeyPair(seed, KEY_INFO)];
    expect(ours.publicKey()).toEqual(theirs.publicKey);

    const random = seededRandom(count);
    const items = inputsFor(count).map((input) => ({ input, ...voprf.blind(input, random) }));
    const evaluation = ours.evaluate(concat(items.map(({ blinded }) => blinded)), random(32));
    const evaluated = split(evaluation, size);
    const outputs = voprf.finalizeBatch(
      items.map((item, index) => ({ ...item, evaluated: evaluated[index] })),
      theirs.publicKey,
      evaluation.subarray(count * size),
    );
    for (const [index, { input }] of items.entries()) {
      expect(outputs[index]).toEqual(voprf.evaluate(theirs.secretKey, input));
      expect(ours.check(input, outputs[index])).toBe(true);
      expect(ours.check(input.with(0, input[0] ^ 1), outputs[index])).toBe(false);
    }
  });
});

test('the JavaScript arithmetic is not used where WebAssembly is', async () => {
  expect(await loadArithmetic()).not.toBe(nobleBlind);
});

describe.each([
  ['WebAssembly', wasmBlind],
  ['JavaScript', nobleBlind],
])('an order in %s', (_, blind) => {
  const [site, key] = ['abc.onion', makeKey()];
  const order = () => {
    const { body, complete } = createTokenRequest(blind, site, key.publicKey, 4);
    return { complete, elements: readBatch(Buffer.from(body)).elements };
  };

  test('gives distinct tokens for the site and the key', () => {
    const { complete, elements } = order();
    const tokens = complete(answerBatch(key, elements));
    expect(new Set(tokens).size).toBe(4);
    for (const token of tokens) expect(keyOfToken(token, site, [key])).toBe(key);
  });

  test('blinds the same input differently each time', () => {
    expect(blind(inputsFor(1)).elements).not.toEqual(blind(inputsFor(1)).elements);
  });

  // An honest response is two bytes of length, four elements of 32 bytes and a proof of 64.
  const altered = (change) => (elements) => change(answerBatch(key, elements));
  const oneMarked = (elements) => {
    const response = answerBatch(key, elements);
    answerBatch(makeKey(), elements).copy(response, 34, 34, 66);
    return response;
  };

  test.each([
    ['made under another key', (elements) => answerBatch(makeKey(), elements)],
    ['with one element under another key', oneMarked],
    ['to another order', () => answerBatch(key, order().elements)],
    ['in another sequence', (elements) => answerBatch(key, elements.toReversed())],
    ['with an element too few', (elements) => answerBatch(key, elements.slice(1))],
    ['with an element too many', (elements) => answerBatch(key, [...elements, elements[0]])],
    ['with the identity element', altered((response) => response.fill(0, 2, 34))],
    ['with an element that is no point', altered((response) => response.fill(0xff, 2, 34))],
    ['with a proof of zeros', altered((response) => response.fill(0, 130))],
    ['with a proof out of range', altered((response) => response.fill(0xff, 130))],
    ['that is cut short', altered((response) => response.subarray(0, -1))],
    ['that is empty', () => new Uint8Array()],
  ])('refuses a response %s', (_, respond) => {
    const { complete, elements } = order();
    const response = respond(elements);
    expect(() => complete(response)).toThrow(failure('bad-proof'));
  });
});
