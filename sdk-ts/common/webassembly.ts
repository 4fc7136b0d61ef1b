import { platform } from '#platform';
import { PosternError } from '../errors.js';
import { download } from '../net/retries.js';
import { lazy } from './async.js';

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
  let attempts = 0;
  // A browser lets a retry share the stalled download through its cache, unless told otherwise.
  const bytes = await download('a WebAssembly module', (signal) =>
    platform.readAsset(url, { signal, cache: attempts++ === 0 ? 'default' : 'reload' }),
  );
  return WebAssembly.compile(bytes);
}

/** Returns a function that instantiates a module of wasm-bindgen's at its first call. */
export function lazyModule<Bindings extends { default(options: object): Promise<unknown> }>(
  bindings: Bindings,
  url: URL,
  user = 'a lookup needs',
): () => Promise<Bindings> {
  return lazy(async () => {
    if (!hasWebAssembly()) {
      throw new PosternError('needs-webassembly', `${user} WebAssembly, which is off here`);
    }
    await bindings.default({ module_or_path: await compileAsset(url) });
    return bindings;
  });
}
