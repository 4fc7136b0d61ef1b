/** Sorts the vitest files into sets by what each one says, so that nobody has to keep a list. */

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { listFiles } from '../lib/files.js';

/** A file with one of these starts other programs, or is tagged because it takes over five seconds. */
const INTEGRATION = [
  /from 'node:child_process'/,
  /from '[./]+\/support\/(command|disk|programs)\.js'/,
  /@module-tag slow\b/,
];
/** A module can keep a stub that it saw while loading, so such a file must share no process. */
const ISOLATED = /\bvi\.(stubGlobal|mock|doMock)\(/;

/**
 * The test files of the clone at `root`, as relative paths. The sets are `unit` and `integration`,
 * and the same with `-isolated` for files that need a process of their own.
 * @param {string} root
 */
export function testSets(root) {
  const files = readdirSync(root, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && entry.name !== 'node_modules')
    .map(({ name }) => join(name, 'test'))
    .flatMap((folder) => listFiles(join(root, folder)).map((file) => join(folder, file)))
    .filter((file) => file.endsWith('.test.js'));

  /** @type {Record<string, string[]>} */
  const sets = {};
  for (const file of files) {
    const source = readFileSync(join(root, file), 'utf8');
    const kind = INTEGRATION.some((pattern) => pattern.test(source)) ? 'integration' : 'unit';
    const name = ISOLATED.test(source) ? `${kind}-isolated` : kind;
    sets[name] = [...(sets[name] ?? []), file];
  }
  return sets;
}
