import * as bindings from '../../../wasm-core/pkg/shares/shares.js';
import { lazy } from '../../common/lazy.js';
import { compileAsset } from '../../common/webassembly.js';

export type Shares = typeof bindings;

export const loadShares = lazy(async (): Promise<Shares> => {
  const url = new URL('../../../wasm-core/pkg/shares/shares_bg.wasm', import.meta.url);
  await bindings.default({ module_or_path: await compileAsset(url) });
  return bindings;
});
