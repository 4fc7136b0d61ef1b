import { appendToPath } from '../lib/programs.js';
import { setUpNpmPackages } from './npm.js';
import { setUpRust } from './rust.js';
import { setUpWasmTools } from './wasm-tools.js';

/**
 * Installs whatever the build lacks, without root, and puts it on the PATH of this process and so
 * of its children. Returns the folder of the Rust toolchain.
 */
export async function setUp() {
  await setUpNpmPackages();
  const toolchain = await setUpRust();
  await setUpWasmTools();
  // Debian keeps nginx there, off an ordinary user's PATH.
  appendToPath('/usr/sbin');
  return toolchain;
}
