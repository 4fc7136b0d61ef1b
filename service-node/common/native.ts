/** The optional add-on: `wasm-core/native`, with the interfaces of two WebAssembly modules. */

import { readFileSync } from 'node:fs';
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

const UNLOADABLE = 'this system cannot load the add-on';

let loaded: Addon | string | undefined;

/** Throws if there is none that runs here. */
export function requireAddon(): Addon {
  const require = createRequire(import.meta.url);
  // Loading a part of a library would end the process.
  if (isCutShort(readFileSync(require.resolve(FILE)))) throw new Error('the add-on is cut short');
  return require(FILE);
}

/** A 64-bit ELF file ends with its section headers, and says where they start and how many. */
function isCutShort(file: Buffer): boolean {
  if (file.toString('latin1', 0, 6) !== '\x7fELF\x02\x01') return false;
  const headers = file.readUInt16LE(58) * file.readUInt16LE(60);
  return file.length < Number(file.readBigUInt64LE(40)) + headers;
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
      : UNLOADABLE;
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

/** Whether there is an add-on that should serve, and does not. */
export function isAddonBroken(): boolean {
  return nativeAddon() === undefined && loaded === UNLOADABLE;
}
