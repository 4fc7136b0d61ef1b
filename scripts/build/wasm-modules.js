import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { hashCrates } from '../lib/cargo.js';
import { outputOf } from '../lib/programs.js';
import { Failure } from '../lib/script.js';

/**
 * @typedef {object} Crate
 * @property {string} name
 * @property {string} manifest_path
 * @property {{ kind: string | null, path?: string }[]} dependencies
 */

/**
 * The WebAssembly modules of a workspace, one for each crate in its `facades` folder.
 * @param {string} workspace
 * @param {unknown} settings the tools and flags, which count for every module
 */
export function wasmModules(workspace, settings) {
  return workspaceCrates(workspace, settings).filter(({ isFacade }) => isFacade);
}

/**
 * A crate's `inputs` is a hash that changes when it must be built again, and not on other edits.
 * @param {string} workspace
 * @param {unknown} settings
 */
export function workspaceCrates(workspace, settings) {
  // Without other people's crates this is quick, and the lock file stands for them.
  const command = ['cargo', 'metadata', '--format-version=1', '--no-deps', '--offline'];
  const json = outputOf(command, workspace);
  if (!json) throw new Failure(`"${command.join(' ')}" fails in ${workspace}`);
  /** @type {{ packages: Crate[] }} */
  const { packages } = JSON.parse(json);
  const crates = new Map(packages.map((crate) => [dirname(crate.manifest_path), crate]));
  const common = ['Cargo.toml', 'Cargo.lock'].map((file) =>
    readFileSync(join(workspace, file), 'utf8'),
  );

  return [...crates].map(([folder, crate]) => ({
    name: basename(folder),
    crate: crate.name,
    isFacade: basename(dirname(folder)) === 'facades',
    inputs: hashCrates(withDependencies(folder, crates), [settings, common]),
  }));
}

/**
 * The folder of a crate, and those of all the workspace's crates that it uses other than in tests.
 * @param {string} folder
 * @param {Map<string, Crate>} crates by folder
 */
function withDependencies(folder, crates) {
  const folders = new Set([folder]);
  // Iterating over a Set also visits what is added on the way.
  for (const dependent of folders) {
    for (const { kind, path } of crates.get(dependent)?.dependencies ?? []) {
      if (path && kind !== 'dev') folders.add(path);
    }
  }
  return [...folders];
}
