// Other people's programs that the tests put a gate in front of, or behind.

import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { cache } from '../lib/paths.js';
import { outputOf, prependToPath, run } from '../lib/programs.js';
import { Failure, failureOf, isCi, say } from '../lib/script.js';
import { aptInstall, canUseApt } from './apt.js';
import { installOnce } from './cache.js';
import { condaInstall } from './conda.js';
import { GITEA_VERSION, PYPI_VERSIONS } from './versions.js';
import { setUpWiki } from './wiki.js';

export function setUpGitea() {
  return setUpPackage(`gitea-${GITEA_VERSION}`, ['gitea'], (folder) =>
    condaInstall(folder, [`gitea=${GITEA_VERSION}`]),
  );
}

export function setUpOnionbalance() {
  return setUpFromPypi('onionbalance', ['onionbalance', 'onionbalance-config']);
}

/** For the specs that `npm test` leaves out. */
export async function setUpOtherApplications() {
  await setUpWiki();
  if (canUseApt()) await failureOf(() => aptInstall(['torsocks']));
  await setUpFromPypi('jupyterlab', ['jupyter-lab']);
  await setUpFromPypi('radicale', ['radicale']);
  await setUpFromPypi('vdirsyncer', ['vdirsyncer']);
}

/**
 * @param {keyof typeof PYPI_VERSIONS} name
 * @param {string[]} programs
 */
function setUpFromPypi(name, programs) {
  const version = PYPI_VERSIONS[name];
  return setUpPackage(`${name}-${version}`, programs, async (folder) => {
    const canMakeVenv = outputOf(['python3', '-c', 'import ensurepip']) !== undefined;
    if (!canMakeVenv && canUseApt()) await aptInstall(['python3-venv']);
    await run(['python3', '-m', 'venv', folder]);
    const pip = [join(folder, 'bin/pip'), '--quiet', '--disable-pip-version-check'];
    await run([...pip, 'install', `${name}==${version}`]);
  });
}

/**
 * Has `install` fill a folder of the cache, once, and puts `programs` from its `bin` first on PATH.
 * The rest of `bin` stays off, since its python or git would hide the system's.
 * @param {string} name
 * @param {string[]} programs
 * @param {(folder: string) => Promise<void>} install
 */
export async function setUpPackage(name, programs, install) {
  const folder = join(cache, name);
  const links = join(folder, 'on-path');
  const failure = await failureOf(() =>
    installOnce(folder, async () => {
      say(`installing ${name} into ${folder}`);
      await install(folder);
      mkdirSync(links);
      for (const program of programs) symlinkSync(`../bin/${program}`, join(links, program));
    }),
  );
  if (!failure) return prependToPath(links);
  if (isCi()) throw new Failure(`under CI ${name} must install, but ${failure.message}`);
  say(`could not install ${name} (${failure.message}), so whatever needs it is skipped`);
}
