import { lazy } from '../../../sdk-ts/common/lazy.js';
import { compileAsset } from '../../../sdk-ts/common/webassembly.js';
import { P384, type TokenType } from '../../../sdk-ts/wire/token.js';
import init, { SecretKey, Suite } from '../../../wasm-core/pkg/issuer/issuer.js';

export type { SecretKey };

export type DeriveKey = (type: TokenType, seed: Uint8Array) => SecretKey;

export const loadKeyDerivation = lazy(async (): Promise<DeriveKey> => {
  const url = new URL('../../../wasm-core/pkg/issuer/issuer_bg.wasm', import.meta.url);
  await init({ module_or_path: await compileAsset(url) });
  return (type, seed) => new SecretKey(type === P384 ? Suite.P384 : Suite.Ristretto255, seed);
});
