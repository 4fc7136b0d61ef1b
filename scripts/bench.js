import { join } from 'node:path';
import { buildEnclave } from './build/enclave.js';
import { build } from './build/index.js';
import { fetchCrates } from './lib/cargo.js';
import { runOnLoopback } from './lib/loopback.js';
import { benchPeers, dist } from './lib/paths.js';
import { run } from './lib/programs.js';
import { say, script } from './lib/script.js';
import { setUpBaseline } from './setup/baseline.js';
import { setUp } from './setup/index.js';
import { setUpPatchedTor } from './setup/patched-tor.js';
import { withSystemPrograms } from './setup/system.js';
import { WASM_FEATURES, WASM_TARGET } from './setup/versions.js';
import { setUpWiki } from './setup/wiki.js';

/**
 * Each has a folder of its own, since one's flags would make cargo rebuild another.
 * @param {string} name
 * @param {string} rustFlags
 * @param {string[]} options
 */
function buildPeer(name, rustFlags, ...options) {
  const where = ['--package', name, '--target-dir', join('target', name)];
  return run(['cargo', 'build', '--release', '--locked', ...where, ...options], {
    cwd: benchPeers,
    env: { CARGO_ENCODED_RUSTFLAGS: rustFlags },
  });
}

async function buildPeers() {
  say('building the peers to measure against');
  await fetchCrates();
  await buildPeer('arti-equix', '');
  await buildPeer('dalek', '');
  for (const name of ['spiral', 'tuned-equix']) await buildPeer(name, '-Ctarget-cpu=native');
  for (const name of ['xor-pass', 'chacha']) {
    await buildPeer(name, WASM_FEATURES, '--target', WASM_TARGET);
  }
}

await script(async (args) => {
  const toolchain = await setUp();
  await build(toolchain);
  const needsNativePrograms = args.length === 0 || args.some((name) => !name.startsWith('entry'));
  if (needsNativePrograms) await buildEnclave(toolchain);
  if (args.length === 0 || args.some((name) => /^(solve|pir|directory)/.test(name))) {
    await setUpBaseline();
  }
  if (args.length === 0 || args.some((name) => name.startsWith('tor'))) await setUpPatchedTor();
  if (args.length === 0 || args.some((name) => /^siege($|-wiki)/.test(name))) await setUpWiki();
  await withSystemPrograms(
    ['tor', 'firefox-esr', 'chromium', 'nginx', 'redis-server'],
    async () => {
      if (needsNativePrograms) await buildPeers();
      await runOnLoopback([process.execPath, join(dist, 'bench/main.js'), ...args]);
    },
  );
});
