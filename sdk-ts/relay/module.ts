import * as bindings from '../../wasm-core/pkg/hornet/hornet.js';
import { lazy } from '../common/lazy.js';
import { compileAsset, hasWebAssembly } from '../common/webassembly.js';
import { PosternError } from '../errors.js';
import { randomBytes } from '../wire/bytes.js';

export type * from '../../wasm-core/pkg/hornet/hornet.js';
export type Hornet = typeof bindings;

export const loadHornet = lazy(async (): Promise<Hornet> => {
  if (!hasWebAssembly()) {
    throw new PosternError('needs-webassembly', 'relays need WebAssembly, which is off here');
  }
  const url = new URL('../../wasm-core/pkg/hornet/hornet_bg.wasm', import.meta.url);
  await bindings.default({ module_or_path: await compileAsset(url) });
  return bindings;
});

/** The module has no randomness of its own. */
export function entropy(): Uint8Array {
  return randomBytes(32);
}
