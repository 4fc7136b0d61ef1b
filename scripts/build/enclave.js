import { copyFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { root, wasmCore } from '../lib/paths.js';
import { run } from '../lib/programs.js';
import { remapFlags } from './host-paths.js';

/**
 * Builds the enclave's program beside its manifest, and returns its path. No folder of this machine
 * is named in it, so that others can build the same bytes and check the measurement.
 * @param {string} toolchain
 */
export async function buildEnclave(toolchain) {
  // A folder of its own, since these flags would make cargo rebuild the WebAssembly.
  const target = join(wasmCore, 'target/enclave');
  const what = ['--package', 'postern-enclave-program', '--target-dir', target];
  await run(['cargo', 'build', '--release', '--locked', '--quiet', ...what], {
    cwd: wasmCore,
    env: { CARGO_ENCODED_RUSTFLAGS: remapFlags(toolchain).join('\x1f') },
  });
  // A program that is running cannot be overwritten, only replaced.
  const [draft, program] = [
    join(target, `draft-${process.pid}`),
    join(root, 'enclave/postern-enclave'),
  ];
  copyFileSync(join(target, 'release/postern-enclave'), draft);
  renameSync(draft, program);
  return program;
}
