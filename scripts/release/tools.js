import { isOnPath, outputOf } from '../lib/programs.js';
import { Failure } from '../lib/script.js';

/**
 * Names what is missing before the build has taken minutes.
 * @param {string[]} parts
 * @param {import('./architectures.js').Architecture[]} architectures
 */
export function requirePackingTools(parts, architectures) {
  /** @type {Record<string, boolean>} by Debian's package */
  const present = {};
  if (parts.some((part) => part !== 'extension')) {
    present.tar = outputOf(['tar', '--version'])?.includes('GNU tar') ?? false;
    present.gzip = isOnPath('gzip');
  }
  if (parts.includes('deb')) present.dpkg = isOnPath('dpkg-deb');
  for (const { gnu } of architectures) {
    present.binutils = isOnPath('readelf');
    present[`binutils-${gnu.replace('_', '-')}-linux-gnu`] = isOnPath(`${gnu}-linux-gnu-strip`);
  }
  const missing = Object.keys(present).filter((name) => !present[name]);
  if (missing.length > 0) {
    throw new Failure(`packing needs GNU tools. On Debian: sudo apt install ${missing.join(' ')}`);
  }
}
