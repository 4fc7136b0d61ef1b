import { appendToPath } from '../lib/programs.js';
import { together } from '../lib/together.js';
import { setUpNpmPackages } from './npm.js';
import { setUpRust } from './rust.js';

/**
 * Installs the npm packages and Rust if they are missing, without root, and puts them on the PATH
 * of this process and so of its children. Returns the folder of the Rust toolchain.
 */
export async function setUp() {
  const [toolchain] = await together([setUpRust(), setUpNpmPackages()]);
  // Debian keeps nginx there, off an ordinary user's PATH.
  appendToPath('/usr/sbin');
  return toolchain;
}
