import { ristretto255_oprf } from '@noble/curves/ed25519.js';
import { concat } from '../wire/bytes.js';
import { RISTRETTO255, SIZES } from '../wire/token.js';
import type { Blind } from './token-request.js';

export const blind: Blind = (inputs) => {
  const { voprf } = ristretto255_oprf;
  const size = SIZES[RISTRETTO255].element;
  const items = inputs.map((input) => ({ input, ...voprf.blind(input) }));
  return {
    elements: concat(items.map(({ blinded }) => blinded)),
    finalize(publicKey, evaluation) {
      const evaluated = items.map((item, index) => ({
        ...item,
        evaluated: evaluation.subarray(index * size, (index + 1) * size),
      }));
      return voprf.finalizeBatch(evaluated, publicKey, evaluation.subarray(items.length * size));
    },
  };
};
