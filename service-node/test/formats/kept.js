/**
 * What each format's first release stored and gave out, in `vectors/`. Every later release must open these files,
 * so never write them again: a new format gets new ones beside them.
 *
 * The gate rotated its work key, sold three tokens for work and took one, and gave the member
 * "alice" two grants of two tokens, of which she used one. The directory took one site's descriptor
 * and keys, and so did an enclave, without the keys. None of the secrets has guarded anything.
 */

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { scratchFolder } from '../support/folder.js';

/** When they were written. */
export const THEN = 1_798_188_600;

function bytesOf(name) {
  const read = (file) => readFileSync(new URL(`vectors/${file}`, import.meta.url));
  return name.endsWith('.mdb') ? gunzipSync(read(`${name}.gz`)) : read(name);
}

export const jsonOf = (name) => JSON.parse(bytesOf(name));

/** A data folder with copies of these files. */
export function folderWith(...names) {
  const folder = scratchFolder();
  for (const name of names) writeFileSync(join(folder, name), bytesOf(name), { mode: 0o600 });
  return folder;
}
