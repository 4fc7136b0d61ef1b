import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { benchPeers, wasmCore } from './paths.js';
import { run } from './programs.js';

export const fuzzCrate = join(wasmCore, 'fuzz');

export function cargoWorkspaces() {
  return [wasmCore, fuzzCrate, benchPeers].filter((folder) =>
    existsSync(join(folder, 'Cargo.toml')),
  );
}

/** Downloads every locked crate, for tests that run cargo where there is no network. */
export async function fetchCrates() {
  for (const cwd of cargoWorkspaces()) await run(['cargo', 'fetch', '--locked'], { cwd });
}
