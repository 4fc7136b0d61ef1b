import { join } from 'node:path';
import { readIfPresent } from '../lib/files.js';
import { cache, wasmCore } from '../lib/paths.js';
import { outputOf, prependToPath, run } from '../lib/programs.js';
import { Failure, failureOf, say } from '../lib/script.js';
import { installOnce } from './cache.js';
import { BINARYEN_VERSION, WASM_PACK_VERSION } from './versions.js';

/** Puts wasm-pack and wasm-bindgen on PATH, building those that are missing. */
export async function setUpWasmTools() {
  await provide('wasm-pack', 'wasm-pack', WASM_PACK_VERSION);
  await provide('wasm-bindgen', 'wasm-bindgen-cli', lockedBindgenVersion());
}

/** The version of the wasm-opt on PATH, unless it is older than the one we build with. */
export function usableWasmOpt() {
  const version = Number(outputOf(['wasm-opt', '--version'])?.match(/\d+/)?.[0]);
  return version >= BINARYEN_VERSION ? version : undefined;
}

// The command reads only modules made with the very same version of the crate.
function lockedBindgenVersion() {
  const lock = readIfPresent(join(wasmCore, 'Cargo.lock'));
  const version = lock?.match(/^name = "wasm-bindgen"\r?\nversion = "(.+)"/m)?.[1];
  if (!version) throw new Failure('wasm-core/Cargo.lock is missing or names no wasm-bindgen');
  return version;
}

/**
 * @param {string} program
 * @param {string} crate
 * @param {string} version
 */
async function provide(program, crate, version) {
  if (outputOf([program, '--version'])?.split(' ')[1] === version) return;
  const folder = join(cache, `${program}-${version}`);
  await installOnce(folder, async () => {
    say(`building ${program} ${version} into ${folder} (a few minutes, once)`);
    const install = [
      ...['cargo', 'install', crate, '--version', version, '--bin', program, '--root', folder],
      // Unoptimised, it builds several times sooner and still handles a module within a second.
      ...['--no-default-features', '--debug', '--config', 'profile.dev.debug=false'],
    ];
    const env = { PATH: `${process.env.PATH}:${join(folder, 'bin')}` };
    if (await failureOf(() => run([...install, '--locked'], { env }))) {
      say(`${crate} does not build with its own lock file here; trying current dependencies`);
      await run(install, { env });
    }
  });
  prependToPath(join(folder, 'bin'));
}
