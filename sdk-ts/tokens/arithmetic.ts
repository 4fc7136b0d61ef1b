/** The client's half of the oblivious PRF, for token type 0x0005. */

import { lazy } from '../common/lazy.js';
import { hasWebAssembly } from '../common/webassembly.js';
import { loadWasmArithmetic } from './wasm-arithmetic.js';

export interface Blinded {
  elements: Uint8Array;
  /** One authenticator for each input. Throws unless the proof holds. Call it once. */
  finalize(publicKey: Uint8Array, evaluation: Uint8Array): Uint8Array[];
}

export type Blind = (inputs: readonly Uint8Array[]) => Blinded;

/** The JavaScript version is ten times slower, and is downloaded only where it is needed. */
export const loadArithmetic = lazy(
  async (): Promise<Blind> =>
    hasWebAssembly() ? loadWasmArithmetic() : (await import('./noble-arithmetic.js')).blind,
);
