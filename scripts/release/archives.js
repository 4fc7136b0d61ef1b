/** Archives whose bytes depend on neither the clock, the user nor the order of a folder. */

import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../lib/paths.js';
import { outputOf, run } from '../lib/programs.js';
import { Failure } from '../lib/script.js';

/** The date of every file in a release, in seconds: that of the last commit. */
export function releaseTime() {
  const given = process.env.SOURCE_DATE_EPOCH;
  if (given && !/^\d+$/.test(given)) {
    throw new Failure(`SOURCE_DATE_EPOCH must be a number of seconds, not "${given}"`, 2);
  }
  const time = given || outputOf(['git', 'log', '-1', '--no-show-signature', '--format=%ct']);
  // Outside a clone, `git archive` has given that date to the files.
  return time ? Number(time) : Math.floor(statSync(join(root, 'package.json')).mtimeMs / 1000);
}

/**
 * @param {string} file compressed if its name ends in "gz"
 * @param {string} folder
 * @param {string[]} members
 * @param {number} [owner] the user and group of them all
 */
export function writeTar(file, folder, members, owner = 0) {
  const compression = file.endsWith('gz') ? ['--use-compress-program=gzip -n'] : [];
  return run(
    [
      ...['tar', '--format=gnu', '--sort=name', `--mtime=@${releaseTime()}`],
      ...['--numeric-owner', `--owner=${owner}`, `--group=${owner}`],
      ...[...compression, '-cf', file, '-C', folder, ...members],
    ],
    { env: { TAR_OPTIONS: '', GZIP: '' } },
  );
}

/**
 * By the program, since the output of Node's zlib varies with its version and the processor.
 * @param {string | Uint8Array} input
 */
export function gzip(input, level = 9) {
  return execFileSync('gzip', [`-${level}n`], { input, maxBuffer: 2 ** 30 });
}
