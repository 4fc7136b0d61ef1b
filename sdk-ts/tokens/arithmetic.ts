/** The client's half of the VOPRF (RFC 9497, section 3.3.2), for token type 0x0005. */

import init, { BlindedBatch } from '../../wasm-core/pkg/wallet/wallet.js';
import { lazy } from '../common/async.js';
import { compileAsset, hasWebAssembly } from '../common/webassembly.js';
import { download } from '../net/retries.js';
import { concat, randomBytes, split } from '../wire/bytes.js';
import { RISTRETTO255, SIZES } from '../wire/token.js';
import type { Blind } from './token-request.js';

/** The JavaScript version is ten times slower, and is downloaded only where it is needed. */
export const loadArithmetic = lazy(
  async (): Promise<Blind> =>
    hasWebAssembly()
      ? loadWasmArithmetic()
      : (await download('a script', () => import('./noble-arithmetic.js'))).blind,
);

export async function loadWasmArithmetic(): Promise<Blind> {
  const url = new URL('../../wasm-core/pkg/wallet/wallet_bg.wasm', import.meta.url);
  await init({ module_or_path: await compileAsset(url) });

  return (inputs) => {
    const batch = new BlindedBatch(concat(inputs), randomBytes(32));
    return {
      elements: batch.elements(),
      finalize: (publicKey, evaluation) =>
        split(batch.finalize(publicKey, evaluation), SIZES[RISTRETTO255].authenticator),
    };
  };
}
