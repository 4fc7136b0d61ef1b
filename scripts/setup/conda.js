import { run } from '../lib/programs.js';

/**
 * Makes an environment from conda-forge alone, whatever channels the user has set.
 * @param {string} prefix
 * @param {string[]} packages
 */
export function condaInstall(prefix, packages) {
  return run([
    ...['micromamba', 'create', '--yes', '--quiet', '--prefix', prefix],
    ...['--channel', 'conda-forge', '--override-channels'],
    ...packages,
  ]);
}
