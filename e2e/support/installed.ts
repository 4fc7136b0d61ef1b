/** The package as its users get it: packed by npm, and installed in a folder outside the clone. */

import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { cp, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { sharedFolder } from './run-folder.js';

// Relative to the built file, in dist/e2e/support.
const ROOT = fileURLToPath(new URL('../../../', import.meta.url));

export interface Installed {
  /** A project whose one dependency is `postern`. Other tests share it. */
  folder: string;
  tarball: string;
  /** The `postern` command, which runs as it is. */
  command: string;
}

interface LockedPackage {
  dev?: boolean;
  devOptional?: boolean;
  bin?: Record<string, string>;
}

/** Packs and installs what is in dist, once for each run. It needs no network. */
export async function installedPackage(): Promise<Installed> {
  const folder = await sharedFolder('installed', install);
  const command = join(folder, 'node_modules/.bin/postern');
  return { folder, tarball: join(folder, 'postern.tgz'), command };
}

/** The path of the `postern` command installed from the tarball. */
export async function installedCommand(): Promise<string> {
  return (await installedPackage()).command;
}

async function install(folder: string): Promise<void> {
  const offline = ['--offline', '--ignore-scripts', `--cache=${join(folder, '.npm')}`];
  const npm = (cwd: string, ...args: string[]) =>
    promisify(execFile)('npm', [...args, ...offline, '--no-update-notifier'], { cwd });

  const [packed] = await Promise.all([
    npm(ROOT, 'pack', '--silent', `--pack-destination=${folder}`),
    offerLockedPackages(folder),
  ]);
  await rename(join(folder, packed.stdout.trim()), join(folder, 'postern.tgz'));
  await writeFile(join(folder, 'package.json'), '{ "private": true, "type": "module" }\n');
  await npm(folder, 'install', '--no-audit', '--no-fund', './postern.tgz');
}

/**
 * Stands in for a registry. npm keeps those of these packages that the tarball asks for, deletes
 * the others, and fails if it asks for one that is not here.
 */
async function offerLockedPackages(folder: string): Promise<void> {
  const lock: { packages: Record<string, LockedPackage> } = JSON.parse(
    await readFile(join(ROOT, 'package-lock.json'), 'utf8'),
  );
  for (const [path, { dev, devOptional, bin = {} }] of Object.entries(lock.packages)) {
    // Those that are absent are binaries for other platforms.
    if (path === '' || dev || devOptional || !existsSync(join(ROOT, path))) continue;
    // npm would fetch a package again if its commands were not linked.
    const links = Object.keys(bin).map((name) => path.replace(/(@[^/]+\/)?[^/]+$/, `.bin/${name}`));
    for (const part of [path, ...links]) {
      await cp(join(ROOT, part), join(folder, part), { recursive: true, verbatimSymlinks: true });
    }
  }
}
