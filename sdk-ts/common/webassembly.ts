import { platform } from '#platform';
import { messageOf, PosternError } from '../errors.js';

/** A module with one type, `() -> v128`, which only an engine with SIMD accepts. */
const PROBE = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, 1, 5, 1, 0x60, 0, 1, 0x7b];

/** False at Tor Browser's Safer level, and under a CSP without `'wasm-unsafe-eval'`. */
export function hasWebAssembly(): boolean {
  try {
    new WebAssembly.Module(Uint8Array.from(PROBE));
    return true;
  } catch {
    return false;
  }
}

export async function compileAsset(url: URL): Promise<WebAssembly.Module> {
  const bytes = await platform.readAsset(url).catch((cause: unknown) => {
    const message = `a WebAssembly module did not load: ${messageOf(cause)}`;
    throw new PosternError('network', message, { cause });
  });
  return WebAssembly.compile(bytes);
}
