import { Failure } from '../lib/script.js';

/**
 * One processor, under the names that each tool has for it. OCI uses Debian's.
 * @typedef {object} Architecture
 * @property {string} name Debian's
 * @property {string} npm
 * @property {string} conda
 * @property {string} gnu
 * @property {string} loader the path at which programs expect the dynamic loader
 */

/** @type {Architecture[]} */
export const ARCHITECTURES = [
  {
    name: 'amd64',
    npm: 'x64',
    conda: 'linux-64',
    gnu: 'x86_64',
    loader: '/lib64/ld-linux-x86-64.so.2',
  },
  {
    name: 'arm64',
    npm: 'arm64',
    conda: 'linux-aarch64',
    gnu: 'aarch64',
    loader: '/lib/ld-linux-aarch64.so.1',
  },
];

export function hostArchitecture() {
  const host = ARCHITECTURES.find(({ npm }) => npm === process.arch);
  if (host && process.platform === 'linux') return host;
  throw new Failure(`the bundled Node does not run on ${process.platform} ${process.arch}`);
}
