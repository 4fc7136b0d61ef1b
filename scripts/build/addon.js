/** The native add-on. It is optional, so a machine that cannot build it goes on without. */

import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mirror, readIfPresent } from '../lib/files.js';
import { dist, wasmCore } from '../lib/paths.js';
import { run } from '../lib/programs.js';
import { failureOf, say } from '../lib/script.js';
import { RUST_VERSION } from '../setup/versions.js';
import { NEUTRAL_NAMES, refuseHostPaths, remapFlags } from './host-paths.js';
import { workspaceCrates } from './wasm-modules.js';

export const ADDON_CRATE = 'postern-native';
/** Below the clone, and below dist. */
export const ADDON_FOLDER = 'wasm-core/addon';

/** The name under which service-node/common/native.ts looks for it. */
export function addonName(os = process.platform, cpu = /** @type {string} */ (process.arch)) {
  return `${os}-${cpu}.node`;
}

/** @param {string} toolchain */
export async function buildAddon(toolchain) {
  // A folder of its own, since these flags would make cargo rebuild the WebAssembly.
  const target = join(wasmCore, 'target/native');
  const [folder, stamp] = [join(wasmCore, 'addon'), join(wasmCore, 'addon.inputs')];
  const crates = workspaceCrates(wasmCore, [RUST_VERSION, NEUTRAL_NAMES]);
  const { inputs = '' } = crates.find(({ crate }) => crate === ADDON_CRATE) ?? {};
  const [addon, shipped] = [join(folder, addonName()), join(dist, ADDON_FOLDER)];

  if (readIfPresent(stamp) !== inputs || !existsSync(addon)) {
    say(`building ${ADDON_FOLDER}`);
    for (const path of [stamp, folder]) rmSync(path, { recursive: true, force: true });
    const failure = await failureOf(async () => {
      const library = await compile(target, toolchain);
      mkdirSync(folder);
      writeFileSync(addon, readFileSync(library));
      refuseHostPaths([addon], toolchain);
      writeFileSync(stamp, inputs);
    });
    if (failure) say(`WebAssembly will serve in place of the add-on: ${failure.message}`);
  }
  // So that the tests can be run without it, even those that hide the variable from a command.
  if (process.env.POSTERN_WASM_ONLY) rmSync(shipped, { recursive: true, force: true });
  else mirror(folder, shipped);
}

/**
 * @param {string} target
 * @param {string} toolchain
 */
async function compile(target, toolchain) {
  const what = ['--package', ADDON_CRATE, '--target-dir', target];
  await run(['cargo', 'build', '--profile=native', '--locked', '--quiet', ...what], {
    cwd: wasmCore,
    env: { CARGO_ENCODED_RUSTFLAGS: remapFlags(toolchain).join('\x1f') },
  });
  const extension = process.platform === 'darwin' ? 'dylib' : 'so';
  return join(target, 'native', `lib${ADDON_CRATE.replaceAll('-', '_')}.${extension}`);
}
