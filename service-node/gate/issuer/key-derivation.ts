/** The token keys. None is stored: each derives from the secret, its place in the schedule and its site. */

import { lazy } from '../../../sdk-ts/common/async.js';
import { compileAsset } from '../../../sdk-ts/common/webassembly.js';
import {
  KEY_CLASSES,
  type KeyClass,
  type ListedKey,
} from '../../../sdk-ts/wire/issuer-directory.js';
import { keyIdOf, P384, type TokenType, truncateKeyId } from '../../../sdk-ts/wire/token.js';
import init, { SecretKey, Suite } from '../../../wasm-core/pkg/issuer/issuer.js';
import { type Addon, nativeAddon } from '../../common/native.js';
import type { Secret } from '../../common/secret.js';
import type { Schedule, Term } from './schedule.js';

export interface KeyInfo extends ListedKey {
  type: TokenType;
  keyClass: KeyClass;
  generation: number;
  /** False once a newer key has taken over. Its tokens are still accepted until `notAfter`. */
  issues: boolean;
}

export interface KeyPair {
  id: Uint8Array;
  publicKey: Uint8Array;
  /** Left to the garbage collector, since a check that waits in a queue may still hold it. */
  secretKey: SecretKey;
}

export type DeriveKey = (type: TokenType, seed: Uint8Array) => SecretKey;

export interface TokenKey extends KeyInfo, KeyPair {
  /** The id of the term's key for no site. It names the records, so all sites share one cap. */
  termId: Uint8Array;
}

/**
 * Keys that are live together, or one after the other, must differ in their truncated id.
 * Derivation retries until the id falls in the key's own slot, which needs no knowledge of the
 * other keys. The keys of a class take turns in four of the eight slots.
 */
const SLOTS = 8;
const SLOTS_PER_CLASS = 4;

export function deriveKeyPair(
  { secret, deriveKey }: { secret: Secret; deriveKey: DeriveKey },
  { epochSeconds }: Schedule,
  { keyClass, epoch, notAfter, of: { generation, at } }: Term,
  type: TokenType,
  site: string | undefined,
): KeyPair {
  const turn = (epoch + generation) % SLOTS_PER_CLASS;
  const slot = KEY_CLASSES.indexOf(keyClass) * SLOTS_PER_CLASS + turn;
  const start = epoch * epochSeconds[keyClass];
  // With its end in the seed, a key cannot outlive its spent records if the period is changed.
  const context: (string | number)[] = [type, keyClass, start, notAfter, generation];
  // With its time, a rotation gives new keys even if a lost store has reset the count.
  if (generation > 0) context.push(at);
  if (site !== undefined) context.push(site);
  for (let attempt = 0; ; attempt++) {
    const secretKey = deriveKey(type, secret.derive('token-key', ...context, attempt));
    const publicKey = secretKey.publicKey();
    const id = keyIdOf(publicKey);
    if (truncateKeyId(id) % SLOTS === slot) return { id, publicKey, secretKey };
    secretKey.free();
  }
}

export const loadKeyDerivation = lazy(async (): Promise<DeriveKey> => {
  const { SecretKey, Suite } = nativeAddon() ?? (await loadWebAssembly());
  return (type, seed) => new SecretKey(type === P384 ? Suite.P384 : Suite.Ristretto255, seed);
});

async function loadWebAssembly(): Promise<Pick<Addon, 'SecretKey' | 'Suite'>> {
  const url = new URL('../../../wasm-core/pkg/issuer/issuer_bg.wasm', import.meta.url);
  await init({ module_or_path: await compileAsset(url) });
  return { SecretKey, Suite };
}
