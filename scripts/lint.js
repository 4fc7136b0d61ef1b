import { relative } from 'node:path';
import { buildWasmOnly } from './build/index.js';
import { crateViolations } from './checks/crates.js';

import { cargoWorkspaces } from './lib/cargo.js';
import { root, wasmCore } from './lib/paths.js';
import { run } from './lib/programs.js';
import { Failure, script } from './lib/script.js';
import { runAll } from './lib/steps.js';
import { setUp } from './setup/index.js';
import { WASM_FEATURES, WASM_TARGET } from './setup/versions.js';

const CLIPPY = ['cargo', 'clippy', '--workspace', '--locked', '--all-targets'];
const DENY_WARNINGS = ['--', '--deny=warnings'];

/** @param {string} cwd a Cargo workspace */
function rustSteps(cwd) {
  const name = relative(root, cwd);
  return {
    [`rustfmt ${name}`]: () => run(['cargo', 'fmt', '--all', '--check'], { cwd }),
    [`clippy ${name}`]: () => run([...CLIPPY, ...DENY_WARNINGS], { cwd }),
  };
}

// The SIMD kernels are compiled for this target alone, so the native run never sees them.
function clippyForWasm() {
  const native = ['--exclude=postern-enclave-program', '--exclude=postern-native'];
  return run([...CLIPPY, ...native, '--target', WASM_TARGET, ...DENY_WARNINGS], {
    cwd: wasmCore,
    env: { CARGO_ENCODED_RUSTFLAGS: WASM_FEATURES },
  });
}

async function checkCrates() {
  const violations = crateViolations(wasmCore);
  for (const violation of violations) console.error(violation);
  if (violations.length > 0) throw new Failure(`forbidden dependencies: ${violations.length}`);
}

await script(async () => {
  const toolchain = await setUp();
  await runAll({
    ...Object.assign({}, ...cargoWorkspaces().map(rustSteps)),
    'clippy wasm32': clippyForWasm,
    biome: () => run(['biome', 'ci', '--error-on-warnings']),
    tsc: () => buildWasmOnly(toolchain).then(() => run(['tsc', '--noEmit'])),
    'tsc scripts': () => run(['tsc', '--project', 'scripts']),
    crates: checkCrates,
  });
});
