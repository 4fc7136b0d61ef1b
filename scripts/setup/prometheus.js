import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { cache } from '../lib/paths.js';
import { appendToPath, isOnPath, run } from '../lib/programs.js';
import { failureOf, say } from '../lib/script.js';
import { canUseApt } from './apt.js';
import { installOnce, isInstalled } from './cache.js';

const FOLDER = join(cache, 'prometheus');
const PROGRAMS = join(FOLDER, 'usr/bin');

/** Debian's build is unpacked into the cache, since installing it would add a user and a service. */
export async function setUpPrometheus() {
  if (isOnPath('prometheus') && isOnPath('promtool')) return;
  const failure = canUseApt() && (await failureOf(() => installOnce(FOLDER, unpackAll)));
  if (failure) say(`could not unpack Prometheus: ${failure.message}`);
  if (isInstalled(FOLDER)) appendToPath(PROGRAMS);
}

async function unpackAll() {
  mkdirSync(FOLDER, { recursive: true });
  if (await failureOf(() => unpack('prometheus'))) {
    await run(['apt-get', '--quiet', 'update']);
    await unpack('prometheus');
  }
  // Later releases of Debian give it a package of its own.
  if (!existsSync(join(PROGRAMS, 'promtool'))) await unpack('promtool');
}

/** @param {string} name */
async function unpack(name) {
  await run(['apt-get', '--quiet', 'download', name], { cwd: FOLDER });
  for (const file of readdirSync(FOLDER).filter((it) => it.endsWith('.deb'))) {
    await run(['dpkg-deb', '--extract', file, '.'], { cwd: FOLDER });
    rmSync(join(FOLDER, file));
  }
}
