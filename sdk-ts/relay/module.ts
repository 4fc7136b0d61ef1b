import * as bindings from '../../wasm-core/pkg/hornet/hornet.js';
import { lazyModule } from '../common/webassembly.js';
import { randomBytes } from '../wire/bytes.js';

export type * from '../../wasm-core/pkg/hornet/hornet.js';
export type Hornet = typeof bindings;

export const loadHornet = lazyModule(
  bindings,
  new URL('../../wasm-core/pkg/hornet/hornet_bg.wasm', import.meta.url),
  'relays need',
);

/** The module has no randomness of its own. */
export function entropy(): Uint8Array {
  return randomBytes(32);
}
