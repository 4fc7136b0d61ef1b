/** The optional add-on: `wasm-core/native`, with the interfaces of two WebAssembly modules. */

import { createRequire } from 'node:module';
import type * as issuer from '../../wasm-core/pkg/issuer/issuer.js';
import type * as table from '../../wasm-core/pkg/table/table.js';

export interface Addon
  extends Pick<typeof issuer, 'SecretKey' | 'Suite'>,
    Pick<typeof table, 'Table'> {
  /** The instruction sets that this processor can run. Tables use the last. */
  kernels(): string[];
  useThreads(threads: number): void;
}

/** Which build does the arithmetic. */
export type Engine =
  { build: 'native'; kernel: string } | { build: 'WebAssembly'; because: string };

const FILE = `../../wasm-core/addon/${process.platform}-${process.arch}.node`;

let loaded: Addon | string | undefined;

/** Throws if there is none that runs here. */
export function requireAddon(): Addon {
  return createRequire(import.meta.url)(FILE);
}

/** The add-on, or why it is not used. */
function load(): Addon | string {
  if (process.env.POSTERN_WASM_ONLY) return 'POSTERN_WASM_ONLY is set';
  try {
    return requireAddon();
  } catch (error) {
    // Only the kind of error, since its message names this host's folders.
    return (error as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND'
      ? `there is no add-on for ${process.platform} ${process.arch}`
      : 'this system cannot load the add-on';
  }
}

/** Undefined where WebAssembly has to serve. */
export function nativeAddon(): Addon | undefined {
  loaded ??= load();
  return typeof loaded === 'string' ? undefined : loaded;
}

export function engineInUse(): Engine {
  const kernel = nativeAddon()?.kernels().at(-1);
  return kernel ? { build: 'native', kernel } : { build: 'WebAssembly', because: `${loaded}` };
}

export function describeEngine(engine: Engine): string {
  return engine.build === 'native'
    ? `native (${engine.kernel})`
    : `WebAssembly (${engine.because})`;
}
