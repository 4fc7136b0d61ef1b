import { dirname, relative, sep } from 'node:path';
import { outputOf } from '../lib/programs.js';
import { Failure } from '../lib/script.js';

/** Arti's LGPL crates: oracles for tests, never part of what is shipped. */
const TEST_ONLY = ['equix', 'hashx'];

/**
 * @typedef {object} Metadata
 * @property {string} workspace_root
 * @property {string[]} workspace_members
 * @property {{ id: string, name: string, source: string | null, manifest_path: string }[]} packages
 * @property {{ nodes: { id: string, deps: Edge[] }[] }} resolve
 */
/** @typedef {{ pkg: string, dep_kinds: { kind: string | null }[] }} Edge */

/**
 * One line for each crate that the Cargo workspace at `folder` takes by path from outside itself,
 * and for each test-only crate that it would ship, directly or through another.
 * @param {string} folder
 */
export function crateViolations(folder) {
  const command = ['cargo', 'metadata', '--format-version=1', '--locked', '--all-features'];
  const json = outputOf(command, folder);
  if (!json) throw new Failure(`"${command.join(' ')}" fails in ${folder}`);
  /** @type {Metadata} */
  const metadata = JSON.parse(json);
  const shipped = shippedCrates(metadata);

  return metadata.packages.flatMap(({ id, name, source, manifest_path }) => {
    const path = relative(metadata.workspace_root, dirname(manifest_path));
    // The enclave's program is a member that lives beside the workspace.
    if (
      source === null &&
      path.split(sep)[0] === '..' &&
      !metadata.workspace_members.includes(id)
    ) {
      return [`${name} is a path dependency outside the workspace (${path})`];
    }
    if (TEST_ONLY.includes(name) && shipped.has(id)) {
      return [`${name} is under the LGPL and may only be a dev-dependency`];
    }
    return [];
  });
}

/**
 * The ids of the crates that the members depend on other than for tests.
 * @param {Metadata} metadata
 */
function shippedCrates({ workspace_members, resolve }) {
  const edges = new Map(resolve.nodes.map(({ id, deps }) => [id, deps]));
  const shipped = new Set(workspace_members);
  // Iterating over a Set also visits what is added on the way.
  for (const id of shipped) {
    for (const { pkg, dep_kinds } of edges.get(id) ?? []) {
      if (dep_kinds.some(({ kind }) => kind !== 'dev')) shipped.add(pkg);
    }
  }
  return shipped;
}
