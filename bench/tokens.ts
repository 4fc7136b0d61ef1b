import { execFileSync } from 'node:child_process';
import { randomBytes, timingSafeEqual } from 'node:crypto';
import { ristretto255_oprf } from '@noble/curves/ed25519.js';
import { RISTRETTO255 } from '../sdk-ts/wire/token.js';
import { describeEngine, engineInUse } from '../service-node/common/native.js';
import { loadKeyDerivation } from '../service-node/gate/issuer/key-derivation.js';
import { builtPeer, type Contender, cpuSecondsEach, type Result, race } from './measure.js';

const TIMES_NOBLE = 8;
const TIMES_DALEK = 0.9;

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

  const ours = checkAll((input, authenticator) => ourKey.check(input, authenticator));
  const title = `Check a token, ${describeEngine(engineInUse())}`;
  const toHex = (bytes: Uint8Array): string => Buffer.from(bytes).toString('hex');
  const input = tokens.map((it) => `${toHex(it.input)} ${toHex(it.authenticator)}`).join('\n');
  const dalek: Contender = async () =>
    Number(execFileSync(builtPeer('dalek/release/dalek'), [toHex(secretKey)], { input }));
  yield await race(`${title}, against bare curve25519-dalek`, ours, dalek, TIMES_DALEK);
  yield await race(
    `${title}, against @noble/curves`,
    ours,
    checkAll((input, authenticator) =>
      timingSafeEqual(noble.evaluate(secretKey, input), authenticator),
    ),
    TIMES_NOBLE,
  );
}
