import { join } from 'node:path';
import { copyFiles } from './files.js';

/**
 * Fills a folder such as /usr/share with the manual.
 * @param {string} share
 * @param {string} packed what `npm pack` takes from the clone, unpacked
 */
export function writeShared(share, packed) {
  copyFiles(packed, join(share, 'doc/postern'), (file) =>
    /^(docs\/|examples\/|tor-patches\/|[A-Z]+\.md$)/.test(file),
  );
}
