import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { listFiles, mirror, prune, readIfPresent } from '../lib/files.js';
import { root, wasmCore } from '../lib/paths.js';
import { run } from '../lib/programs.js';
import { say } from '../lib/script.js';
import { together } from '../lib/together.js';
import { RUST_VERSION, WASM_FEATURES, WASM_TARGET } from '../setup/versions.js';
import { bindgenVersion, setUpWasmTools } from '../setup/wasm-tools.js';
import { FIXED_HOST, fixedHostEnv } from './fixed-host.js';
import { NEUTRAL_NAMES, refuseHostPaths, remapFlags } from './host-paths.js';
import { THREADED } from './threads.js';
import { wasmModules } from './wasm-modules.js';

/** @typedef {ReturnType<typeof wasmModules>[number]} Module */

/**
 * Takes the place of a module that is slow to build.
 * @typedef {object} StandIn
 * @property {boolean} compiles whether the crate is compiled, with no threads, or left out
 * @property {string} version changes when `finish` does
 * @property {(folder: string, name: string) => void} finish completes the module's files
 */

const SHARES_MEMORY = ['table'];
const UNTHREADED = { rustFlags: [], cargoFlags: [], env: {}, folder: 'target' };
/** Begins the stamp of a stand-in. */
const STAND_IN = 'stand-in';

/**
 * Builds each crate in wasm-core/facades into wasm-core/pkg, where tsc finds its types, and copies
 * it to the same place under dist, where the compiled code finds the module.
 * @param {string} toolchain
 */
export async function buildWasm(toolchain) {
  await together(Object.values(startModules(toolchain)));
}

/**
 * Starts what `buildWasm` does, and returns a promise for each module, by name.
 * @param {string} toolchain
 * @param {Record<string, StandIn>} [standIns] by name; none replaces a module that was once built
 * @param {string} [clone] where the results go
 */
export function startModules(toolchain, standIns = {}, clone = root) {
  const packages = join(clone, 'wasm-core/pkg');
  const tools = [RUST_VERSION, bindgenVersion(), FIXED_HOST];
  // This machine's folders do not count, since they are remapped.
  const flags = [WASM_FEATURES, NEUTRAL_NAMES, SHARES_MEMORY, THREADED];
  const modules = wasmModules(wasmCore, [tools, flags]);
  prune(packages, (file) =>
    modules.some(({ name }) => file.startsWith(name + sep) || file === `${name}.inputs`),
  );
  const stage = createStager(toolchain);

  /** @param {Module} module */
  async function update(module) {
    const { name } = module;
    const output = join(packages, name);
    const stamp = `${output}.inputs`;
    const builtFrom = readIfPresent(stamp);
    const standIn = (builtFrom ?? STAND_IN).startsWith(STAND_IN) ? standIns[name] : undefined;
    const inputs = standIn ? `${STAND_IN} ${standIn.version} ${module.inputs}` : module.inputs;
    if (builtFrom !== inputs || !existsSync(join(output, `${name}_bg.wasm`))) {
      const staged = await stage(module, standIn);
      rmSync(stamp, { force: true });
      mirror(staged, output);
      writeFileSync(stamp, inputs);
    }
    mirror(output, join(clone, 'dist/wasm-core/pkg', name));
  }
  return Object.fromEntries(modules.map((module) => [module.name, update(module)]));
}

/**
 * Returns a function that builds a module in a scratch folder, so that a failure replaces nothing.
 * @param {string} toolchain
 */
function createStager(toolchain) {
  /** @type {Promise<void> | undefined} */
  let bindgen;
  /**
   * The last job for each target folder, which cargo locks. Modules are not built in one job, since
   * cargo would give each the features that any of them asks for.
   * @type {Map<string, Promise<string>>}
   */
  const queues = new Map();

  return async (/** @type {Module} */ module, /** @type {StandIn | undefined} */ standIn) => {
    const staged = join(wasmCore, 'target/staged', module.name);
    rmSync(staged, { recursive: true, force: true });
    mkdirSync(staged, { recursive: true });
    if (standIn?.compiles ?? true) {
      const variant = SHARES_MEMORY.includes(module.name) && !standIn ? THREADED : UNTHREADED;
      const turn = queues.get(variant.folder) ?? Promise.resolve();
      const compiling = turn.then(() => compile(module, variant, toolchain));
      queues.set(variant.folder, compiling);
      bindgen ??= setUpWasmTools();
      const [compiled] = await together([compiling, bindgen]);
      await run(['postern-bindgen', compiled, staged, module.name]);
    }
    standIn?.finish(staged, module.name);
    refuseHostPaths(
      listFiles(staged).map((file) => join(staged, file)),
      toolchain,
    );
    return staged;
  };
}

/**
 * Returns the path of the module as rustc leaves it.
 * @param {Module} module
 * @param {typeof THREADED | typeof UNTHREADED} variant
 * @param {string} toolchain
 */
async function compile({ name, crate }, variant, toolchain) {
  say(`building wasm-core/pkg/${name}`);
  const target = join(wasmCore, variant.folder);
  const what = ['--package', crate, '--target', WASM_TARGET, '--target-dir', target];
  const rustFlags = [WASM_FEATURES, ...remapFlags(toolchain), ...variant.rustFlags];
  await run(
    ['cargo', 'build', '--release', '--locked', '--quiet', ...what, ...variant.cargoFlags],
    {
      cwd: wasmCore,
      // The encoded form survives spaces in paths, and outranks any RUSTFLAGS of the user's.
      env: { ...variant.env, ...fixedHostEnv(), CARGO_ENCODED_RUSTFLAGS: rustFlags.join('\x1f') },
    },
  );
  return join(target, WASM_TARGET, 'release', `${crate.replaceAll('-', '_')}.wasm`);
}
