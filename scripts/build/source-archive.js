/** The source that Mozilla asks for with the extension. */

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../lib/paths.js';
import { sourceFiles } from './source-files.js';
import { zip } from './zip.js';

/** @param {string} notes become its README */
export async function sourceArchive(notes) {
  const files = (await sourceFiles()).map((file) => [file, readFileSync(join(root, file))]);
  return zip({ ...Object.fromEntries(files), 'README.md': Buffer.from(notes) });
}
