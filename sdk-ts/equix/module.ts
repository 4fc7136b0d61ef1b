import * as bindings from '../../wasm-core/pkg/equix/equix.js';
import { lazy } from '../common/async.js';
import { compileAsset, hasWebAssembly } from '../common/webassembly.js';
import { PosternError } from '../errors.js';

export type Equix = typeof bindings;

/** Compiled once, and shared with every worker. */
export const compileEquix = lazy(async () => {
  if (!hasWebAssembly()) {
    const message = 'WebAssembly is not available here, so the puzzle cannot be solved';
    throw new PosternError('cannot-solve', message);
  }
  return compileAsset(new URL('../../wasm-core/pkg/equix/equix_bg.wasm', import.meta.url));
});

/** The module, ready to call on this thread. */
export const loadEquix = lazy(async (): Promise<Equix> => {
  await bindings.default({ module_or_path: await compileEquix() });
  return bindings;
});
