import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { listFiles } from './files.js';
import { benchPeers, wasmCore } from './paths.js';
import { run } from './programs.js';

export const fuzzCrate = join(wasmCore, 'fuzz');
export const bindgenCrate = join(wasmCore, 'bindgen');

/** A crate's folders that have no part in its library or program. */
const NOT_SOURCES = ['examples', 'target', 'tests', 'vectors'];

export function cargoWorkspaces() {
  return [wasmCore, fuzzCrate, bindgenCrate, benchPeers].filter((folder) =>
    existsSync(join(folder, 'Cargo.toml')),
  );
}

/** Downloads every locked crate, for tests that run cargo where there is no network. */
export async function fetchCrates() {
  for (const cwd of cargoWorkspaces()) await run(['cargo', 'fetch', '--locked'], { cwd });
}

/**
 * A hash of the sources and manifests of some crates.
 * @param {string[]} folders
 * @param {unknown} [settings] whatever else their build depends on
 */
export function hashCrates(folders, settings = null) {
  const hash = createHash('sha256').update(JSON.stringify(settings));
  for (const folder of folders) {
    for (const file of listFiles(folder, NOT_SOURCES)) {
      const bytes = readFileSync(join(folder, file));
      hash.update(`\0${file}\0${bytes.length}\0`).update(bytes);
    }
  }
  return hash.digest('hex');
}
