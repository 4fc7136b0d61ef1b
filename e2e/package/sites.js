// Builds the sites in examples/ on the installed package, and serves them behind a gate.

import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { appendFile, cp, mkdtemp } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { promisify } from 'node:util';
import express from 'express';
import { startGuardedSite } from '../../dist/e2e/support/guarded-site.js';
import { installedPackage } from '../../dist/e2e/support/installed.js';
import { parseConfig } from '../../dist/service-node/gate/settings/sources.js';
import { root } from '../../scripts/lib/paths.js';

/** The header as the manual gives it. */
export const [, CSP] = /^Content-Security-Policy: (.+)$/m.exec(
  readFileSync(join(root, 'docs/developer/sdk.md'), 'utf8'),
);
export const NEWS = 'All is quiet.';

/** Runs one of the clone's development tools, and fails with all that it printed. */
export function runTool(cwd, name, ...args) {
  // Node warns if Playwright's FORCE_COLOR meets the user's NO_COLOR.
  const env = { ...process.env, FORCE_COLOR: undefined };
  return promisify(execFile)(join(root, 'node_modules/.bin', name), args, { cwd, env }).catch(
    ({ stdout, stderr }) => Promise.reject(new Error(`${name} failed:\n${stdout}${stderr}`)),
  );
}

/** The examples use one export. This lets a test call the others through the same build. */
const exposeExports = (from) => `
import { solve, verify } from '${from('equix')}';
import { lookup } from '${from('lookup')}';
Object.assign(globalThis, { Postern, solve, verify, lookup });`;

/** Each builds a copy of its example in place, and gives the folder to serve. */
const BUILDS = {
  async 'plain-page'(folder) {
    await cp(join(folder, '../node_modules/postern/dist/browser'), join(folder, 'postern'), {
      recursive: true,
    });
    await appendFile(
      join(folder, 'main.js'),
      exposeExports((name) => `./postern/${name}.js`),
    );
    return folder;
  },

  async 'webpack-site'(folder) {
    await appendFile(
      join(folder, 'src/index.js'),
      exposeExports((name) => `postern/${name}`),
    );
    const { default: webpack } = await import('webpack');
    const output = { path: join(folder, 'dist') };
    const stats = await promisify(webpack)({ mode: 'production', context: folder, output });
    const { errors, warnings } = stats.compilation;
    const problems = [...errors, ...warnings.filter(({ name }) => !/SizeLimit/.test(name))];
    if (problems.length > 0) throw new Error(problems.join('\n'));
    return folder;
  },

  async 'vite-site'(folder) {
    await appendFile(
      join(folder, 'main.ts'),
      exposeExports((name) => `postern/${name}`),
    );
    await runTool(folder, 'tsc');
    const { stderr } = await runTool(folder, 'vite', 'build', '--base=./');
    if (stderr !== '') throw new Error(`vite warned:\n${stderr}`);
    return join(folder, 'dist');
  },
};
export const EXAMPLES = Object.keys(BUILDS);

export async function buildExample(name) {
  const folder = await mkdtemp(join((await installedPackage()).folder, `${name}-`));
  await cp(join(root, 'examples', name), folder, { recursive: true });
  return BUILDS[name](folder);
}

const { rules } = parseConfig(
  readFileSync(join(root, 'examples/page-site/gate.toml'), 'utf8'),
  root,
);

/** A gate under siege, with the examples' rules. Behind it are `folder` at /app/, and /api/news. */
export function serveBehindGate(folder, { csp = CSP, headers = {}, ...gate } = {}) {
  const app = express()
    .use((_, response, next) => {
      response.set({ 'content-security-policy': csp, ...headers });
      next();
    })
    .use('/app', express.static(folder))
    .get('/api/news', (_, response) => response.send(NEWS));
  return startGuardedSite({ site: createServer(app), price: 4, rules, ...gate });
}

/** Presses one of the example's buttons, and gives what the page shows in the end. */
export async function press(page, button) {
  await page.click(button);
  return page.locator('output', { hasText: /^(?!Working)./ }).textContent();
}

export const loadNews = (page) => press(page, '#load');
