import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { cache, cargoHome } from '../lib/paths.js';
import { appendToPath, isOnPath, outputOf, prependToPath, run } from '../lib/programs.js';
import { Failure, failureOf, say } from '../lib/script.js';
import { installOnce, isInstalled } from './cache.js';
import { condaInstall } from './conda.js';
import { RUST_VERSION, WASM_TARGET } from './versions.js';

const RUSTUP_TIME_LIMIT_SECONDS = 300;
const RUSTUP_STALL_LIMIT_SECONDS = 15;

const condaPrefix = join(cache, `rust-${RUST_VERSION}`);
// A home of its own, so that the user's toolchains and default stay as they are.
const rustupHome = join(cache, `rustup-${RUST_VERSION}`);

/** Puts the pinned Rust, with the wasm32 target, first on PATH, and returns its folder. */
export async function setUpRust() {
  const toolchain = cachedToolchain() ?? (await installToolchain());
  prependToPath(join(toolchain, 'bin'));
  // Unless PATH gives this folder a place, cargo looks there first for clippy and rustfmt.
  appendToPath(join(cargoHome, 'bin'));
  if (toolchain === condaPrefix && !isOnPath('cc')) useCondaCompiler();
  return toolchain;
}

function cachedToolchain() {
  if (isInstalled(condaPrefix)) return condaPrefix;
  return isInstalled(rustupHome) && isOnPath('cc') ? rustupToolchain() : undefined;
}

async function installToolchain() {
  // Rust links with the system's C compiler. Only conda-forge's build brings one along.
  if (isOnPath('rustup') && isOnPath('cc')) {
    const failure = await failureOf(() => installOnce(rustupHome, installWithRustup));
    if (!failure) return rustupToolchain();
    say(`rustup could not supply Rust for WebAssembly (${failure.message})`);
  }
  if (!isOnPath('micromamba')) throw new Failure(whatIsMissing());
  await installOnce(condaPrefix, installWithMicromamba);
  return condaPrefix;
}

async function installWithRustup() {
  say(`installing Rust ${RUST_VERSION} with rustup into ${rustupHome}`);
  // rust-src cannot wait until it is needed: its presence changes the paths in every module.
  const parts = [
    '--profile=minimal',
    '--component=clippy,rustfmt,rust-src',
    `--target=${WASM_TARGET}`,
  ];
  await run(['rustup', 'toolchain', 'install', RUST_VERSION, ...parts, '--no-self-update'], {
    env: {
      RUSTUP_HOME: rustupHome,
      RUST_BACKTRACE: '0',
      RUSTUP_DOWNLOAD_TIMEOUT: String(RUSTUP_STALL_LIMIT_SECONDS),
    },
    timeoutSeconds: RUSTUP_TIME_LIMIT_SECONDS,
  });
  rustupToolchain();
}

function rustupToolchain() {
  const folder = join(rustupHome, 'toolchains');
  const toolchain = (existsSync(folder) ? readdirSync(folder) : [])
    .map((name) => join(folder, name))
    .find((path) => existsSync(join(path, 'lib/rustlib', WASM_TARGET)));
  if (!toolchain) throw new Failure(`${rustupHome} holds no ${WASM_TARGET} target`);
  return toolchain;
}

async function installWithMicromamba() {
  say(`installing Rust ${RUST_VERSION} from conda-forge into ${condaPrefix} (about 2 GB)`);
  await condaInstall(
    condaPrefix,
    ['rust', `rust-std-${WASM_TARGET}`, 'rust-src'].map((name) => `${name}=${RUST_VERSION}`),
  );
}

function useCondaCompiler() {
  const compiler = readdirSync(join(condaPrefix, 'bin')).find((name) => /-conda-.*-cc$/.test(name));
  const host = outputOf(['rustc', '--print', 'host-tuple']);
  if (!compiler || !host) throw new Failure(MISSING_COMPILER);
  process.env[`CARGO_TARGET_${host.toUpperCase().replaceAll('-', '_')}_LINKER`] ??= compiler;
  process.env.CC ??= compiler;
  process.env.AR ??= compiler.replace(/cc$/, 'ar');
}

const MISSING_COMPILER = `Rust needs a C compiler, and there is no cc on PATH. Install one, then try again:

    ${process.platform === 'darwin' ? 'xcode-select --install' : 'sudo apt install build-essential'}
`;

function whatIsMissing() {
  if (!isOnPath('rustup')) {
    return `the build needs Rust, and neither rustup nor micromamba is on PATH. Install rustup, then try again in a new shell:

    curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh
`;
  }
  if (!isOnPath('cc')) return MISSING_COMPILER;
  return `micromamba can get Rust from conda-forge instead, but is not on PATH. Install it, then try again in a new shell:

    bash <(curl -fsSL https://micro.mamba.pm/install.sh)
`;
}
