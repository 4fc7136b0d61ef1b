// Firefox gets other generated code than Node does, so the vectors are solved here too.

import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from '@playwright/test';
import { startFakeOnion } from '../dist/e2e/support/fake-onion.js';
import { launchFirefox } from '../dist/e2e/support/firefox.js';
import { skipWithout } from '../dist/e2e/support/programs.js';
import { listenOnLoopback, ONION, serveFolder } from '../dist/e2e/support/servers.js';

skipWithout(test, 'firefox-esr');

const inClone = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const { challenges } = JSON.parse(
  readFileSync(inClone('wasm-core/equix/vectors/equix-vectors.json'), 'utf8'),
);
const expected = challenges.map((it) =>
  [...(it.solutions ?? []), ...(it.extra_solutions ?? [])].sort(),
);

const PAGE = `<script type="module">
  import init, { Runtime, Solver } from '/solver.js';
  globalThis.solveAll = async (name, challenges) => {
    await init({ module_or_path: '/solver_bg.wasm' });
    const solver = new Solver(Runtime[name]);
    const solve = (hex) => solver.solve(Uint8Array.fromHex(hex)).toHex().match(/.{32}/g) ?? [];
    return { solutions: challenges.map((it) => solve(it).sort()), runtime: Runtime[solver.runtime] };
  };
</script>`;

for (const [hasWide, runtime] of [
  [true, 'Wide'],
  [false, 'Compiled'],
]) {
  test(`Firefox ${hasWide ? 'with' : 'without'} wide arithmetic solves the vectors`, async () => {
    const server = await listenOnLoopback(serveFolder(inClone('dist/wasm-core/pkg/solver'), PAGE));
    const onion = await startFakeOnion({ [ONION]: server.port });
    const prefs = { 'javascript.options.wasm_wide_arithmetic': hasWide };
    const browser = await launchFirefox({ level: 'standard', socksPort: onion.socksPort, prefs });
    try {
      await browser.page.goto(`http://${ONION}/`);
      const seeds = challenges.map((it) => it.challenge);
      const found = await browser.page.evaluate((seeds) => solveAll('Wide', seeds), seeds);
      expect(found).toEqual({ solutions: expected, runtime });
    } finally {
      await browser.close();
      await Promise.all([onion.close(), server.close()]);
    }
  });
}
