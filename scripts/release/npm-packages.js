/** The npm packages that Postern loads when it runs, as the lock file has them. */

import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { cache, root } from '../lib/paths.js';
import { run } from '../lib/programs.js';
import { Failure, say } from '../lib/script.js';
import { installOnce } from '../setup/cache.js';
import { sha256 } from './digest.js';

/**
 * @typedef {object} Locked
 * @property {string} name
 * @property {string} path such as node_modules/lmdb
 * @property {string} version
 * @property {string} integrity
 * @property {string} license
 * @property {string[]} [os] only for a package of native code
 * @property {string[]} [cpu]
 * @property {Record<string, string>} [dependencies]
 * @property {Record<string, string>} [optionalDependencies]
 *
 * @typedef {Locked & { folder: string }} Unpacked
 */

/**
 * With their files, which are fetched for other platforms than this one.
 * @param {{ os: string, cpu: string }} [platform] without it, native code for all platforms
 * @returns {Promise<Unpacked[]>}
 */
export async function runtimePackages(platform) {
  const wanted = lockedRuntimePackages().filter(
    ({ os, cpu }) =>
      !platform || ((os?.includes(platform.os) ?? true) && (cpu?.includes(platform.cpu) ?? true)),
  );
  const packages = [];
  for (const locked of wanted) {
    const installed = join(root, locked.path);
    packages.push({
      ...locked,
      folder: existsSync(installed) ? installed : await download(locked),
    });
  }
  return packages;
}

/** The lock file's own marks will not do: they count the optional peer, TypeScript. */
function lockedRuntimePackages() {
  /** @type {{ packages: Record<string, Locked> }} */
  const { packages } = JSON.parse(readFileSync(join(root, 'package-lock.json'), 'utf8'));
  const paths = new Set(['']);
  for (const path of paths) {
    const { dependencies, optionalDependencies } = packages[path] ?? {};
    for (const name of Object.keys({ ...dependencies, ...optionalDependencies })) {
      const found = searchPaths(path, name).find((candidate) => candidate in packages);
      if (!found) throw new Failure(`package-lock.json lacks ${name}`);
      paths.add(found);
    }
  }
  return Object.entries(packages)
    .filter(([path]) => path !== '' && paths.has(path))
    .map(([path, locked]) => ({ ...locked, path, name: path.replace(/^.*node_modules\//, '') }));
}

/**
 * Where Node looks for `name` from the package at `path`, nearest first.
 * @param {string} path
 * @param {string} name
 * @returns {string[]}
 */
function searchPaths(path, name) {
  const here = join(path, 'node_modules', name);
  if (path === '') return [here];
  return [here, ...searchPaths(path.replace(/\/?node_modules\/(@[^/]+\/)?[^/]+$/, ''), name)];
}

/** @param {Locked} locked */
async function download({ name, version, integrity }) {
  const folder = join(cache, `release-npm-${sha256(integrity).slice(0, 12)}`);
  await installOnce(folder, async () => {
    say(`fetching ${name} ${version}`);
    mkdirSync(folder);
    const pack = ['npm', 'pack', '--ignore-scripts', '--loglevel=error', `${name}@${version}`];
    await run(pack, { cwd: folder });
    const tarball = join(folder, readdirSync(folder)[0] ?? '');
    const digest = createHash('sha512').update(readFileSync(tarball)).digest('base64');
    if (`sha512-${digest}` !== integrity) {
      throw new Failure(`${name} ${version} does not have the checksum in package-lock.json`);
    }
    await run(['tar', '-xzf', tarball, '--strip-components=1', '--no-same-owner', '-C', folder]);
    rmSync(tarball);
  });
  return folder;
}

/**
 * Whether a package's file is worth shipping. Its build for Node-API serves every version of Node,
 * and a package inside it is copied by itself.
 * @param {string} file
 */
export function isShipped(file) {
  return !/^node_modules\/|\.abi\d+\.(\w+\.)?node$/.test(file);
}
