import * as bindings from '../../wasm-core/pkg/equix/equix.js';
import { lazy } from '../common/async.js';
import { compileAsset } from '../common/webassembly.js';
import { requireWebAssembly } from './requirement.js';

export type Equix = typeof bindings;

/** The verifier, which is a module of its own so that those who only solve do not download it. */
export const loadEquix = lazy(async (): Promise<Equix> => {
  requireWebAssembly();
  const url = new URL('../../wasm-core/pkg/equix/equix_bg.wasm', import.meta.url);
  await bindings.default({ module_or_path: await compileAsset(url) });
  return bindings;
});
