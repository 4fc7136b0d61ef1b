/** Makes the WebAssembly the same bytes on every kind of computer. */

import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readIfPresent } from '../lib/files.js';
import { wasmCore } from '../lib/paths.js';

export const FIXED_HOST = 'x86_64-unknown-linux-gnu';

const WRAPPER = `#!/bin/sh
if [ "$2" != -vV ]; then exec "$@"; fi
version=$("$@") || exit
echo "$version" | sed 's/^host: .*/host: ${FIXED_HOST}/'
`;

/**
 * The variables for cargo. It hashes the host's name into the symbols of each crate that uses a macro
 * or a build script, so it is told the same name everywhere. rustc still builds those for the real host.
 * @returns {Record<string, string>}
 */
export function fixedHostEnv() {
  const path = join(wasmCore, 'target/rustc-wrapper');
  if (readIfPresent(path) !== WRAPPER) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, WRAPPER, { mode: 0o755 });
  }
  // Cargo picks the linker by the same name. Set-up names it in CC where there is no `cc`.
  const linker = `CARGO_TARGET_${FIXED_HOST.toUpperCase().replaceAll('-', '_')}_LINKER`;
  return { RUSTC_WRAPPER: path, [linker]: process.env.CC?.match(/^\S+$/)?.[0] ?? 'cc' };
}
