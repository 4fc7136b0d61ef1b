import * as bindings from '../../wasm-core/pkg/solver/solver.js';
import { lazy } from '../common/async.js';
import { compileEquix } from './module.js';

/** The solver, ready to call on this thread. */
export const loadSolver = lazy(async () => {
  await bindings.default({ module_or_path: await compileEquix() });
  return bindings;
});
