/** The commands of the built program, from which the manual page and completions are written. */

import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

/**
 * @typedef {object} Flag
 * @property {string} [short]
 * @property {string} [long]
 * @property {string} [value] what it takes, such as "file"
 * @property {string[]} choices
 * @property {string} description
 * @property {string} [group]
 *
 * @typedef {object} Described
 * @property {string[]} words such as postern, keys, list
 * @property {string} usage
 * @property {string} description
 * @property {{ name: string, description: string }[]} commands
 * @property {{ name: string, description: string, choices: string[] }[]} arguments
 * @property {Flag[]} options
 */

/** @returns {Described[]} the program first, and each command before those below it */
export function describeCommands() {
  const script = join(import.meta.dirname, 'describe-commands.js');
  return JSON.parse(execFileSync(process.execPath, [script], { encoding: 'utf8' }));
}

/** @param {Flag} flag */
export function namesOf({ short, long }) {
  return [short, long].filter((name) => name !== undefined);
}
