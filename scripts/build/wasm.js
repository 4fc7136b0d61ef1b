import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { listFiles, mirror, prune, readIfPresent } from '../lib/files.js';
import { dist, wasmCore } from '../lib/paths.js';
import { run } from '../lib/programs.js';
import { say } from '../lib/script.js';
import { WASM_FEATURES, WASM_PACK_VERSION } from '../setup/versions.js';
import { usableWasmOpt } from '../setup/wasm-tools.js';
import { refuseHostPaths, remapFlags } from './host-paths.js';
import { THREADED } from './threads.js';

const facades = join(wasmCore, 'facades');
const packages = join(wasmCore, 'pkg');
const SHARES_MEMORY = ['table'];
const NOT_INPUTS = ['fuzz', 'target', 'pkg', 'tests', 'vectors'];

/**
 * Builds each crate in wasm-core/facades into wasm-core/pkg, where tsc finds its types, and copies
 * it to the same place under dist, where the compiled code finds the module.
 * @param {string} toolchain
 */
export async function buildWasm(toolchain) {
  const names = readdirSync(facades).filter((name) =>
    existsSync(join(facades, name, 'Cargo.toml')),
  );
  const wasmOpt = usableWasmOpt();
  const rustFlags = [WASM_FEATURES, ...remapFlags(toolchain)];
  const options = [
    ...['--target', 'web', '--mode', 'no-install', '--no-pack'],
    ...(wasmOpt ? [] : ['--no-opt']),
  ];
  const inputs = hashInputs([WASM_PACK_VERSION, wasmOpt, rustFlags, options, THREADED]);

  for (const name of names) {
    const output = join(packages, name);
    const stamp = `${output}.inputs`;
    if (readIfPresent(stamp) !== inputs || !existsSync(join(output, `${name}_bg.wasm`))) {
      say(`building wasm-core/pkg/${name}${wasmOpt ? '' : ', a little larger without wasm-opt'}`);
      const staged = await wasmPack(name, options, rustFlags);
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
    names.some((name) => file.startsWith(name + sep) || file === `${name}.inputs`),
  );
}

/**
 * Builds one facade in a scratch folder, which it returns, so that a failure replaces nothing.
 * @param {string} name
 * @param {string[]} options
 * @param {string[]} rustFlags
 */
async function wasmPack(name, options, rustFlags) {
  const staged = join(wasmCore, 'target/wasm-pack', name);
  rmSync(staged, { recursive: true, force: true });
  const extra = SHARES_MEMORY.includes(name)
    ? THREADED
    : { rustFlags: [], cargoFlags: [], env: {} };
  await run(
    [
      ...['wasm-pack', '--log-level', 'warn', 'build', join(facades, name), ...options],
      ...['--out-name', name, '--out-dir', staged, '--', '--locked', ...extra.cargoFlags],
    ],
    // The encoded form survives spaces in paths, and outranks any RUSTFLAGS of the user's.
    {
      env: {
        ...extra.env,
        CARGO_ENCODED_RUSTFLAGS: [...rustFlags, ...extra.rustFlags].join('\x1f'),
      },
    },
  );
  // With this file in the folder, `npm pack` silently leaves the module out.
  rmSync(join(staged, '.gitignore'), { force: true });
  return staged;
}

/** @param {unknown} settings */
function hashInputs(settings) {
  const hash = createHash('sha256').update(JSON.stringify(settings));
  for (const file of listFiles(wasmCore, NOT_INPUTS)) {
    const bytes = readFileSync(join(wasmCore, file));
    hash.update(`\0${file}\0${bytes.length}\0`).update(bytes);
  }
  return hash.digest('hex');
}
