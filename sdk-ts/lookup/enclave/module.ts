import * as bindings from '../../../wasm-core/pkg/attest/attest.js';
import { lazy } from '../../common/lazy.js';
import { compileAsset } from '../../common/webassembly.js';

export type Attest = typeof bindings;

/** The largest module, and only a lookup at an enclave needs it. */
export const loadAttest = lazy(async (): Promise<Attest> => {
  const url = new URL('../../../wasm-core/pkg/attest/attest_bg.wasm', import.meta.url);
  await bindings.default({ module_or_path: await compileAsset(url) });
  return bindings;
});
