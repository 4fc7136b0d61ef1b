import init, { BlindedBatch } from '../../wasm-core/pkg/wallet/wallet.js';
import { compileAsset } from '../common/webassembly.js';
import { concat, randomBytes, split } from '../wire/bytes.js';
import { RISTRETTO255, SIZES } from '../wire/token.js';
import type { Blind } from './arithmetic.js';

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
