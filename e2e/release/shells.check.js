// The manual page and the completions, in the programs that read them.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@playwright/test';
import { runPostern } from '../../dist/e2e/support/command.js';
import { releaseFile, test } from './fixtures.js';

/** What is typed, and what it should become. */
const CASES = [
  ['postern stat', 'status'],
  ['postern keys ro', 'rotate'],
  ['postern keys rotate me', 'member'],
  ['postern gate --price-c', '--price-ceiling'],
  ['postern mode --data status si', 'siege'],
  ['postern demo --mode op', 'open'],
  ['postern gate --onion --config sit', 'site.toml'],
  ['postern relay --liste', '--listen'],
];

/** Types a line and a tab into a shell on a terminal, and prints the last word that results. */
const TYPE = String.raw`
zmodload zsh/zpty
zpty shell "$1"
zpty -w shell "$2; postern() { for last; do :; done; echo \"[\$last]\"; }; echo rea''dy"
zpty -r shell seen '*ready*'
zpty -w shell "$3"$'\t'
zpty -r shell seen '*\[[-a-z.]##\]*'
[[ $seen =~ '\[([-a-z.]+)\]' ]] && echo $match[1]
zpty -d shell
`;

const COMPLETE = {
  bash: (line) =>
    `TERM=dumb zsh -o extendedglob type.zsh 'bash --norc' '. share/bash-completion/completions/postern' '${line}'`,
  zsh: (line) =>
    `TERM=dumb zsh -o extendedglob type.zsh 'zsh -f' 'fpath+=($PWD/share/zsh/vendor-completions); autoload compinit; compinit -uD' '${line}'`,
  fish: (line) =>
    `fish --no-config -c 'source share/fish/*/postern.fish; complete -C "${line}"' | cut -f1`,
};

test.beforeEach(async ({ shell, folder }) => {
  writeFileSync(join(folder, 'type.zsh'), TYPE);
  await shell.run(`tar -xzf ${releaseFile('portable')} --strip-components=1 --wildcards '*/share/*'
    touch site.toml`);
});

for (const [name, complete] of Object.entries(COMPLETE)) {
  test(`${name} completes commands, flags, choices and files`, async ({ shell }) => {
    for (const [line, word] of CASES)
      expect(await shell.run(complete(line)), line).toBe(`${word}\n`);
  });
}

test('the manual page has every command and every flag of a gate', async ({ shell }) => {
  const page = await shell.run('MANWIDTH=200 man --warnings -l share/man/man1/postern.1.gz 2>&1');
  expect(page).not.toMatch(/warning:/);
  const commands = (await runPostern('--help')).stdout.match(/(?<=^ {2})(?!help)[a-z]+/gm);
  const flags = (await runPostern('gate', '--help')).stdout.match(/(?<=^ {2})--[a-z-]+/gm);
  const expected = [...commands.map((name) => `postern ${name} `), 'postern keys rotate', ...flags];
  expect(expected.filter((words) => !page.includes(words))).toEqual([]);
});
