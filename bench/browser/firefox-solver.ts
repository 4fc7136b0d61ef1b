/** The SDK's solver in a page of an onion site, in Firefox with Tor Browser's Standard prefs. */

import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import webpack from 'webpack';
import { startFakeOnion } from '../../e2e/support/fake-onion.js';
import { launchFirefox } from '../../e2e/support/firefox.js';
import { listenOnLoopback, ONION, serveFolder } from '../../e2e/support/servers.js';
import { inBaseline } from '../baseline.js';
import { firefoxCpuSeconds, untilIdle } from './firefox-cpu.js';

export interface FirefoxSolver {
  solveInWorker(count: number): Promise<unknown>;
  /** The CPU seconds of the whole browser for each of `count` solves. */
  time(count: number, solver?: 'solveInWorker' | 'solveInBaseline'): Promise<number>;
}

const PAGE = `<script src="/baseline.js"></script>
  <script>solveInBaseline = solveInWorker</script>
  <script src="/main.js"></script>`;

export async function withFirefoxSolver<Result>(
  hasWideArithmetic: boolean,
  use: (solver: FirefoxSolver) => Promise<Result>,
): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), 'postern-bench-'));
  await bundle(folder);
  const server = await listenOnLoopback(serveFolder(folder, PAGE));
  const onion = await startFakeOnion({ [ONION]: server.port });
  const { page, profile, close } = await launchFirefox({
    level: 'standard',
    socksPort: onion.socksPort,
    prefs: { 'javascript.options.wasm_wide_arithmetic': hasWideArithmetic },
  });
  try {
    await page.goto(`http://${ONION}/`);
    await untilIdle(profile);
    const solveInWorker = (count: number): Promise<unknown> =>
      page.evaluate(`solveInWorker(${count})`);
    return await use({
      solveInWorker,
      async time(count, solver = 'solveInWorker') {
        const before = firefoxCpuSeconds(profile);
        await page.evaluate(`${solver}(${count})`);
        return (firefoxCpuSeconds(profile) - before) / count;
      },
    });
  } finally {
    await close();
    await Promise.all([onion.close(), server.close(), rm(folder, { recursive: true })]);
  }
}

function bundle(path: string): Promise<void> {
  const entry = {
    main: fileURLToPath(new URL('solver-page.js', import.meta.url)),
    baseline: inBaseline('bench/browser/solver-page.js'),
  };
  return new Promise((resolve, reject) => {
    webpack({ mode: 'production', entry, output: { path }, performance: false }, (error, stats) => {
      if (error || stats?.hasErrors()) reject(error ?? new Error(stats?.toString('errors-only')));
      else resolve();
    });
  });
}
