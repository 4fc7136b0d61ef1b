import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { listFiles, mirror, prune, readIfPresent } from '../lib/files.js';
import { dist, wasmCore } from '../lib/paths.js';
import { run } from '../lib/programs.js';
import { say } from '../lib/script.js';
import { RUST_VERSION, WASM_FEATURES, WASM_TARGET } from '../setup/versions.js';
import { bindgenVersion } from '../setup/wasm-tools.js';
import { FIXED_HOST, fixedHostEnv } from './fixed-host.js';
import { refuseHostPaths, remapFlags } from './host-paths.js';
import { THREADED } from './threads.js';
import { wasmModules } from './wasm-modules.js';

const packages = join(wasmCore, 'pkg');
const SHARES_MEMORY = ['table'];
const UNTHREADED = { rustFlags: [], cargoFlags: [], env: {}, folder: 'target' };

/**
 * Builds each crate in wasm-core/facades into wasm-core/pkg, where tsc finds its types, and copies
 * it to the same place under dist, where the compiled code finds the module.
 * @param {string} toolchain
 */
export async function buildWasm(toolchain) {
  const rustFlags = [WASM_FEATURES, ...remapFlags(toolchain)];
  const tools = [RUST_VERSION, bindgenVersion(), FIXED_HOST];
  const modules = wasmModules(wasmCore, [tools, rustFlags, SHARES_MEMORY, THREADED]);

  for (const { name, crate, inputs } of modules) {
    const output = join(packages, name);
    const stamp = `${output}.inputs`;
    if (readIfPresent(stamp) !== inputs || !existsSync(join(output, `${name}_bg.wasm`))) {
      say(`building wasm-core/pkg/${name}`);
      const staged = await buildModule(name, crate, rustFlags);
      refuseHostPaths(
        listFiles(staged).map((file) => join(staged, file)),
        toolchain,
      );
      rmSync(stamp, { force: true });
      mirror(staged, output);
      writeFileSync(stamp, inputs);
    }
    mirror(output, join(dist, 'wasm-core/pkg', name));
  }
  prune(packages, (file) =>
    modules.some(({ name }) => file.startsWith(name + sep) || file === `${name}.inputs`),
  );
}

/**
 * Builds one facade in a scratch folder, which it returns, so that a failure replaces nothing.
 * @param {string} name
 * @param {string} crate
 * @param {string[]} rustFlags
 */
async function buildModule(name, crate, rustFlags) {
  const variant = SHARES_MEMORY.includes(name) ? THREADED : UNTHREADED;
  const target = join(wasmCore, variant.folder);
  const what = ['--package', crate, '--target', WASM_TARGET, '--target-dir', target];
  await run(
    ['cargo', 'build', '--release', '--locked', '--quiet', ...what, ...variant.cargoFlags],
    {
      cwd: wasmCore,
      // The encoded form survives spaces in paths, and outranks any RUSTFLAGS of the user's.
      env: {
        ...variant.env,
        ...fixedHostEnv(),
        CARGO_ENCODED_RUSTFLAGS: [...rustFlags, ...variant.rustFlags].join('\x1f'),
      },
    },
  );

  const compiled = join(target, WASM_TARGET, 'release', `${crate.replaceAll('-', '_')}.wasm`);
  const staged = join(wasmCore, 'target/staged', name);
  rmSync(staged, { recursive: true, force: true });
  await run(['postern-bindgen', compiled, staged, name]);
  return staged;
}
