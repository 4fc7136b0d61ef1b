import { lazy } from '../common/async.js';
import { compileAsset } from '../common/webassembly.js';
import { requireWebAssembly } from './requirement.js';

/** The solver, compiled once and shared with every worker. */
export const compileEquix = lazy(async () => {
  requireWebAssembly();
  return compileAsset(new URL('../../wasm-core/pkg/solver/solver_bg.wasm', import.meta.url));
});
