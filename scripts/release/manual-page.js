import { namesOf } from './commands.js';
import { packagingFile } from './files.js';

/**
 * postern(1): packaging/postern.1, with the commands filled in.
 * @param {import('./commands.js').Described[]} commands
 * @param {string} version
 * @param {number} time in seconds
 */
export function manualPage([program, ...commands], version, time) {
  const date = new Date(time * 1000).toISOString().slice(0, 10);
  const lines = [
    '.SH OPTIONS',
    ...(program?.options.flatMap(flagLines) ?? []),
    '.SH COMMANDS',
    ...commands.flatMap(commandLines),
  ];
  const body = packagingFile('postern.1').replace(/^\.\\" COMMANDS$/m, () => lines.join('\n'));
  return `.TH POSTERN 1 ${date} "Postern ${version}" "User Commands"\n${body}`;
}

/** @param {import('./commands.js').Described} command */
function commandLines({ words, usage, description, arguments: positionals, options }) {
  const flags = options.filter(({ long }) => long !== '--help');
  return [
    `.SS ${roff(`${words.join(' ')} ${usage}`)}`,
    roff(description.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, '.')),
    ...positionals
      .filter((it) => it.description)
      .flatMap((it) => ['.TP', `\\fI${roff(it.name)}\\fR`, roff(it.description)]),
    ...flags.flatMap((flag, index) => {
      const startsGroup = flag.group && flag.group !== flags[index - 1]?.group;
      return [...(startsGroup ? ['.PP', roff(flag.group ?? '')] : []), ...flagLines(flag)];
    }),
  ];
}

/** @param {import('./commands.js').Flag} flag */
function flagLines(flag) {
  const names = namesOf(flag).map((name) => `\\fB${roff(name)}\\fR`);
  const value = flag.value ? ` \\fI${roff(flag.value)}\\fR` : '';
  return ['.TP', names.join(', ') + value, roff(flag.description)];
}

/** @param {string} text */
function roff(text) {
  return text
    .replaceAll('\\', '\\e')
    .replaceAll('-', '\\-')
    .replaceAll('"', '\\(dq')
    .replaceAll("'", '\\(aq')
    .replace(/^\./gm, '\\&.');
}
