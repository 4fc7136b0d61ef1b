import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test as base, expect } from '@playwright/test';
import { runPostern } from '../../dist/e2e/support/command.js';
import { listenOnLoopback } from '../../dist/e2e/support/servers.js';
import { Shell } from '../../dist/e2e/support/shell.js';
import { root } from '../../scripts/lib/paths.js';
import { hostArchitecture } from '../../scripts/release/architectures.js';
import { debianVersion } from '../../scripts/release/deb.js';
import { manifestIn } from '../../scripts/release/files.js';

export const GREETING = 'hello from the site';
export const { version } = manifestIn(root);
export const RELEASE = join(root, 'release');

/** Quoted for the shell. */
export function releaseFile(part) {
  const { name } = hostArchitecture();
  const names = {
    deb: `postern_${debianVersion(version)}_${name}.deb`,
    portable: `postern-${version}-linux-${name}.tar.gz`,
    image: `postern-${version}-image-${name}.tar`,
    npm: `postern-${version}.tgz`,
  };
  return `'${join(RELEASE, names[part])}'`;
}

export const test = base.extend({
  /** Empty, and outside the clone. */
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from here.
  async folder({}, use) {
    const folder = await mkdtemp(join(tmpdir(), 'postern-installed-'));
    await use(folder);
    await rm(folder, { recursive: true });
  },

  /** In that folder, where npm has an empty cache. */
  async shell({ folder }, use) {
    const variables = { npm_config_cache: join(folder, '.npm'), NODE_EXTRA_CA_CERTS: undefined };
    const shell = new Shell(folder, join(folder, 'bin'), variables);
    await use(shell);
    await shell.close();
  },
});

/** Starts a gate under siege before `upstream`. `postern` is the command, as a shell reads it. */
export async function startSiege(shell, postern, upstream, flags = '--data data') {
  const siege = '--listen 127.0.0.1:0 --mode siege --price 4';
  const gate = shell.start(`${postern} gate --upstream ${upstream} ${siege} ${flags}`);
  const [, origin] = await gate.says(/listening on (http\S+)/);
  return { ...gate, origin };
}

/** While a gate runs from the folder `data`. */
export async function expectAddon(shell, postern) {
  expect(await shell.run(`${postern} status --data data`)).toMatch(/^Arithmetic +native/m);
}

/** Its gate challenges a visitor, who earns a token and gets in. `meanwhile` comes before the visit. */
export async function admitsVisitor(shell, postern, { flags, meanwhile, host = '127.0.0.1' } = {}) {
  const site = await listenOnLoopback((_, response) => response.end(GREETING));
  try {
    const gate = await startSiege(shell, postern, `http://${host}:${site.port}`, flags);
    await meanwhile?.(gate);
    expect((await fetch(gate.origin)).status).toBe(401);
    expect((await runPostern('fetch', gate.origin)).stdout).toBe(GREETING);
    expect(await gate.stop()).toBe(0);
  } finally {
    await site.close();
  }
}
