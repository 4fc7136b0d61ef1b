/**
 * Completion for three shells. In each, the script of the same name in packaging/completion/ works
 * out the command that is being typed, and looks it up in the tables that are written here.
 */

import { namesOf } from './commands.js';
import { packagingFile } from './files.js';

/** @typedef {import('./commands.js').Described} Described */

/** The names of values and arguments that are paths. */
const PATH = /^(file|folder|path|card|torrc)$/;
/** In place of a list of choices. */
const FILES = '<files>';

/**
 * @param {'bash' | 'zsh' | 'fish'} shell
 * @param {Described[]} commands
 */
export function completionScript(shell, commands) {
  const table = [...lookUpTable(commands)];
  const cases = table.map(([key, lines]) =>
    shell === 'fish'
      ? `        case ${fishQuote(key)}\n            printf '%s\\n' ${lines.map(fishQuote).join(' ')}`
      : `    ${quote(key)}) printf '%s\\n' ${lines.map(quote).join(' ')} ;;`,
  );
  return packagingFile(`completion/postern.${shell}`).replace(/^ *# TABLE$/m, () =>
    cases.join('\n'),
  );
}

/**
 * What may follow, one a line with a tab before its description. The keys are "COMMAND commands",
 * "COMMAND arguments", "COMMAND flags", and "COMMAND FLAG" for each flag that takes a value.
 * @param {Described[]} commands
 */
function lookUpTable(commands) {
  /** @type {Map<string, string[]>} */
  const table = new Map();
  for (const { words, commands: below, arguments: positionals, options } of commands) {
    const add = (/** @type {string} */ key, /** @type {string[]} */ lines) => {
      if (lines.length > 0) table.set(`${words.join(' ')} ${key}`, lines);
    };
    add(
      'commands',
      below.map((it) => line(it.name, it.description)),
    );
    add(
      'arguments',
      positionals.flatMap((it) => valuesOf(it.name, it.choices)),
    );
    add(
      'flags',
      options.flatMap((it) => namesOf(it).map((name) => line(name, it.description))),
    );
    for (const flag of options) {
      if (!flag.value) continue;
      const values = valuesOf(flag.value, flag.choices);
      // An empty line says that it takes a value, though none can be offered.
      for (const name of namesOf(flag)) add(name, values.length > 0 ? values : ['']);
    }
  }
  return table;
}

/**
 * @param {string} name
 * @param {string[]} choices
 */
function valuesOf(name, choices) {
  return PATH.test(name) ? [FILES] : choices;
}

/**
 * @param {string} word
 * @param {string} description
 */
function line(word, description) {
  return `${word}\t${description.replace(/\s+/g, ' ')}`;
}

/** @param {string} text */
function quote(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** @param {string} text */
function fishQuote(text) {
  return `'${text.replace(/[\\']/g, '\\$&')}'`;
}
