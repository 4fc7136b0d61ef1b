/** Native programs, and the libraries that they need in order to start. */

import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../lib/programs.js';
import { Failure } from '../lib/script.js';

/** Those that every host has. */
const GLIBC = /^(lib(c|m|dl|pthread|rt|util|resolv)\.so\.\d|ld-linux.*)$/;

/**
 * The names of the libraries that `programs` load, directly or not: those in `folder`, and glibc's.
 * @param {string[]} programs
 * @param {string} folder
 */
export function neededLibraries(programs, folder) {
  const names = new Set(programs.flatMap(neededBy));
  // Iterating over a Set also visits what is added on the way.
  for (const name of names) {
    if (GLIBC.test(name)) continue;
    if (!existsSync(join(folder, name))) throw new Failure(`${name} is needed, but not bundled`);
    for (const next of neededBy(join(folder, name))) names.add(next);
  }
  const sorted = [...names].sort();
  return {
    bundled: sorted.filter((name) => !GLIBC.test(name)),
    glibc: sorted.filter((name) => GLIBC.test(name)),
  };
}

/**
 * The oldest version of glibc that has all that `files` use.
 * @param {string[]} files
 */
export function glibcVersionFor(files) {
  const needs = readElf('--version-info', ...files).matchAll(/Name: GLIBC_2\.(\d+)/g);
  return `2.${Math.max(...Array.from(needs, ([, minor]) => Number(minor)))}`;
}

/**
 * Removes what only a debugger reads.
 * @param {string[]} files
 * @param {import('./architectures.js').Architecture} architecture
 */
export function strip(files, { gnu }) {
  return run([`${gnu}-linux-gnu-strip`, '--strip-unneeded', '--remove-section=.comment', ...files]);
}

/** @param {string} file */
function neededBy(file) {
  const entries = readElf('--dynamic', file).matchAll(/\(NEEDED\).*\[(.+)\]/g);
  return Array.from(entries, ([, name = '']) => name);
}

/** @param {...string} args */
function readElf(...args) {
  const env = { ...process.env, LC_ALL: 'C' };
  return execFileSync('readelf', ['--wide', ...args], {
    env,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
}
