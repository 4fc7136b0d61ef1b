import { randomBytes, timingSafeEqual } from 'node:crypto';
import { ristretto255_oprf } from '@noble/curves/ed25519.js';
import { RISTRETTO255 } from '../sdk-ts/wire/token.js';
import { loadKeyDerivation } from '../service-node/gate/issuer/key-derivation.js';
import { type Contender, cpuSecondsEach, type Result, race } from './measure.js';

const TARGET = 8;

/** noble has this function but does not declare it. */
interface Evaluates {
  evaluate(secretKey: Uint8Array, input: Uint8Array): Uint8Array;
}

export async function* checkingTokens(): AsyncGenerator<Result> {
  const seed = randomBytes(32);
  const ourKey = (await loadKeyDerivation())(RISTRETTO255, seed);
  const noble = ristretto255_oprf.voprf as typeof ristretto255_oprf.voprf & Evaluates;
  const { secretKey } = noble.deriveKeyPair(seed, Buffer.from('PrivacyPass'));

  const tokens = Array.from({ length: 500 }, () => {
    const input = randomBytes(98);
    return { input, authenticator: noble.evaluate(secretKey, input) };
  });
  const checkAll =
    (check: (input: Uint8Array, authenticator: Uint8Array) => boolean): Contender =>
    () =>
      cpuSecondsEach(tokens.length, () => {
        if (!tokens.every(({ input, authenticator }) => check(input, authenticator))) {
          throw new Error('a genuine token was refused');
        }
      });

  yield await race(
    'Check a token in Node, against @noble/curves',
    checkAll((input, authenticator) => ourKey.check(input, authenticator)),
    checkAll((input, authenticator) =>
      timingSafeEqual(noble.evaluate(secretKey, input), authenticator),
    ),
    TARGET,
  );
}
