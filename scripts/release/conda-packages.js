/** The parts of a release that come from conda-forge, each pinned by its checksum. */

import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cache, root } from '../lib/paths.js';
import { isOnPath, outputOf, run } from '../lib/programs.js';
import { Failure, say } from '../lib/script.js';
import { installOnce } from '../setup/cache.js';
import { ARCHITECTURES } from './architectures.js';
import { sha256 } from './digest.js';

/**
 * @typedef {import('./architectures.js').Architecture} Architecture
 * @typedef {{ name: string, version: string, build: string, sha256: string }} Pin
 * @typedef {Pin & { license: string, files: string[], extracted_package_dir: string }} Installed
 * @typedef {'node' | 'glibc'} Part
 */

/** The series of Node that has long-term support. */
const NODE_SERIES = 24;
/** The oldest that a release runs on, since lmdb's binary needs it. */
const GLIBC = '2.34';
const PINS = join(root, 'packaging/conda-pins.json');
const CREATE = ['micromamba', 'create', '--yes', '--channel=conda-forge', '--override-channels'];

/** @returns {Record<string, Record<Part, Pin[]>>} by architecture */
function readPins() {
  return JSON.parse(readFileSync(PINS, 'utf8'));
}

export function pinnedArchitectures() {
  return ARCHITECTURES.filter(({ name }) => name in readPins());
}

/**
 * Installs a part in the cache, and returns its folder. Each package's licence texts are in
 * `licences/NAME` there.
 * @param {Part} part
 * @param {Architecture} architecture
 */
export async function installPinned(part, architecture) {
  const pins = readPins()[architecture.name]?.[part];
  if (!pins) throw new Failure(`${PINS} has no ${part} for ${architecture.name}`);
  const folder = join(cache, `release-${part}-${sha256(JSON.stringify(pins)).slice(0, 12)}`);
  await installOnce(folder, async () => {
    requireMicromamba();
    say(`fetching ${part} for ${architecture.name} from conda-forge`);
    await run([
      ...[...CREATE, '--quiet', '--no-deps', `--platform=${architecture.conda}`],
      // OpenSSL has its prefix compiled in. This makes it read /etc/ssl, as Node's own builds do.
      ...[`--prefix=${folder}`, '--relocate-prefix=/etc'],
      ...pins.map(({ name, version, build }) => `${name}==${version}=${build}`),
    ]);
    const installed = installedIn(folder);
    requirePinned(installed, pins);
    for (const { name, extracted_package_dir } of installed) {
      const texts = join(extracted_package_dir, 'info/licenses');
      if (existsSync(texts)) cpSync(texts, join(folder, 'licences', name), { recursive: true });
    }
  });
  return folder;
}

/**
 * micromamba has checked each download against the checksum that it records.
 * @param {Pin[]} installed
 * @param {Pin[]} pins
 */
export function requirePinned(installed, pins) {
  const stranger = installed.find((it) => !pins.some((pin) => pin.sha256 === it.sha256));
  if (stranger) {
    throw new Failure(`${stranger.name} ${stranger.version} does not have its pinned checksum`);
  }
}

/**
 * @param {string} folder
 * @returns {Installed[]}
 */
export function installedIn(folder) {
  const records = join(folder, 'conda-meta');
  return readdirSync(records)
    .filter((file) => file.endsWith('.json'))
    .sort()
    .map((file) => JSON.parse(readFileSync(join(records, file), 'utf8')));
}

/** Pins the newest packages, for each architecture that conda-forge has them for. */
export function updatePins() {
  requireMicromamba();
  /** @type {Record<string, Record<Part, Pin[]>>} */
  const pins = {};
  for (const { name, conda } of ARCHITECTURES) {
    const node = solve(conda, `nodejs=${NODE_SERIES}`);
    const glibc = node && solve(conda, `sysroot_${conda}=${GLIBC}`, '--no-deps');
    if (node && glibc) pins[name] = { node, glibc };
    else say(`no ${name} release: found no ${node ? 'glibc' : `Node ${NODE_SERIES}`} for it`);
  }
  if (Object.keys(pins).length === 0) throw new Failure('the pins are left as they were');
  writeFileSync(PINS, `${JSON.stringify(pins, null, 2)}\n`);
}

/**
 * @param {string} platform
 * @param {...string} args
 * @returns {Pin[] | undefined}
 */
function solve(platform, ...args) {
  const plan = outputOf([
    ...['env', `CONDA_OVERRIDE_GLIBC=${GLIBC}`, ...CREATE, '--dry-run', '--json'],
    ...[`--platform=${platform}`, `--prefix=${join(cache, 'release-plan')}`, ...args],
  ]);
  /** @type {Pin[] | undefined} */
  const packages = plan && JSON.parse(plan).actions?.LINK;
  return packages
    ?.map(({ name, version, build, sha256 }) => ({ name, version, build, sha256 }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

function requireMicromamba() {
  if (!isOnPath('micromamba')) {
    throw new Failure('the bundled Node comes from conda-forge: put micromamba on the PATH');
  }
}
