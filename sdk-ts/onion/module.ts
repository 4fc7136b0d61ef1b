import * as bindings from '../../wasm-core/pkg/onion/onion.js';
import { lazyModule } from '../common/webassembly.js';
import { messageOf, PosternError } from '../errors.js';
import { labelIn } from './label.js';

export type Onion = typeof bindings;

/** Addresses, descriptors and key commitments. It holds no PIR. */
export const loadOnion = lazyModule(
  bindings,
  new URL('../../wasm-core/pkg/onion/onion_bg.wasm', import.meta.url),
);

/** The address as `NAME.onion`, from any way in which people paste it. */
export function parseAddress(onion: Onion, pasted: string): string {
  try {
    if (typeof pasted !== 'string') throw new Error('the address must be a string');
    return onion.parseAddress(labelIn(pasted));
  } catch (cause) {
    throw new PosternError('invalid-address', messageOf(cause), { cause });
  }
}

/** Frees an object of the module as soon as `use` is done with it. */
export function withFreed<Value extends { free(): void }, Result>(
  value: Value,
  use: (value: Value) => Result,
): Result {
  try {
    return use(value);
  } finally {
    value.free();
  }
}
