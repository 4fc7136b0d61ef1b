import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A zip holds local time, so a local date gives the same bytes in every time zone. */
const FIXED_DATE = new Date(2000, 0, 1, 12);

/**
 * An archive that depends on the files' names and contents and nothing else. fflate is plain
 * JavaScript, whereas the output of Node's zlib varies with its version and the processor.
 * @param {Record<string, Uint8Array>} files
 */
export async function zip(files) {
  // Imported late: on a fresh clone it is not installed when the script starts.
  const { zipSync } = await import('fflate');
  const sorted = Object.entries(files).sort(([a], [b]) => (a < b ? -1 : 1));
  return Buffer.from(zipSync(Object.fromEntries(sorted), { level: 9, mtime: FIXED_DATE }));
}

/** @param {Uint8Array} archive */
export async function unzip(archive) {
  return (await import('fflate')).unzipSync(archive);
}

/**
 * @param {Uint8Array} archive
 * @param {string} folder
 */
export async function unpack(archive, folder) {
  for (const [name, bytes] of Object.entries(await unzip(archive))) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), bytes);
  }
}
