// What the manual points to exists: files, headings, commands, flags, npm scripts and messages.
// And a reader can find every page and command.

import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@playwright/test';
import { runPostern } from '../../dist/e2e/support/command.js';
import {
  blocksOf,
  commandsOf,
  PAGES,
  proseOf,
  ROOT,
  readSource,
} from '../../dist/e2e/support/manual.js';

/** Flags that the prose may name by themselves, though they are not ours alone. */
const FOREIGN_FLAGS = ['--global', '--help', '--ignore-scripts'];

const allOf = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);
const flagsIn = (text) => allOf(text, /(?<![\w-])(--[a-z][a-z-]*)/g);

/** As GitHub makes them. */
function anchorsOf(page) {
  return allOf(proseOf(page), /^#+ (.+)$/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

/** The page's relative links. `target` is a path from the root. */
function linksOf(page) {
  return allOf(proseOf(page), /\]\((?!https?:)([^)\s]+)/g).map((link) => {
    const [path, anchor] = link.split('#');
    return { page, target: path ? join(dirname(page), path) : page, anchor };
  });
}

/** Inline code, and the commands of shell blocks, cut where another command begins. */
function codeOf(page) {
  const commands = blocksOf(page).filter(({ language }) => language === 'sh');
  return [...allOf(proseOf(page), /`([^`]+)`/g), ...commands.flatMap(commandsOf)]
    .flatMap((code) => code.split(/&&| \| |\$\(|\)/))
    .map((code) => code.trim());
}

/** From each command, such as `postern keys list`, to the flags in its help. */
async function flagsByCommand(words = []) {
  const { stdout } = await runPostern(...words, '--help');
  const [options, commands = ''] = stdout.split(/^Commands:$/m);
  const below = allOf(commands, /^ {2}([a-z-]+)/gm).filter((name) => name !== 'help');
  const found = await Promise.all(below.map((name) => flagsByCommand([...words, name])));
  const flags = allOf(options, /^ {2}(?:-\w, )?(--[a-z-]+)/gm);
  return Object.assign({ [['postern', ...words].join(' ')]: flags }, ...found);
}

test('every relative link leads to a file, and to a heading in it', () => {
  const links = PAGES.flatMap(linksOf);
  const broken = links.filter(({ target, anchor }) => {
    if (!existsSync(join(ROOT, target))) return true;
    return anchor !== undefined && !anchorsOf(target).includes(anchor);
  });
  expect(links.length).toBeGreaterThan(PAGES.length);
  expect(broken).toEqual([]);
});

test('links lead from the README to every page', () => {
  const reached = new Set(['README.md']);
  // A set's iterator also visits what is added meanwhile.
  for (const page of reached) {
    for (const { target } of linksOf(page)) if (PAGES.includes(target)) reached.add(target);
  }
  expect(PAGES.filter((page) => !reached.has(page))).toEqual([]);
});

test('the list of commands has every command', async () => {
  const { stdout } = await runPostern('--help');
  const commands = allOf(stdout.split(/^Commands:$/m)[1], /^ {2}(?!help )([a-z-]+)/gm);
  const listed = allOf(proseOf('docs/reference/commands.md'), /^\| \[`postern (\S+)`/gm);
  expect(commands).toContain('gate');
  expect(listed.toSorted()).toEqual(commands.toSorted());
});

test('every message that troubleshooting quotes is one that Postern has', () => {
  const source = readdirSync(join(ROOT, 'service-node'), { recursive: true })
    .filter((name) => /(\.ts|\ben\.json)$/.test(name) && !name.startsWith('test/'))
    .map((name) => readSource(`service-node/${name}`))
    .join('\n');
  const quoted = allOf(proseOf('docs/operator/troubleshooting.md'), /^- `([^`]+)`:/gm);
  expect(quoted.length).toBeGreaterThan(0);
  expect(quoted.filter((message) => !source.includes(message))).toEqual([]);
});

test('every command, flag and npm script that it names exists', async () => {
  const flags = await flagsByCommand();
  const commands = Object.keys(flags).sort((a, b) => b.length - a.length);
  const anyFlag = [...Object.values(flags).flat(), ...FOREIGN_FLAGS];
  const { scripts } = JSON.parse(readSource('package.json'));

  const unknownIn = (given) => {
    const code = given.replace(/^npm start --/, 'postern demo').replace(/^npx /, '');
    const [, script] = /^npm run ([\w:-]+)/.exec(code) ?? [];
    if (script) return script in scripts ? [] : [script];
    if (code.startsWith('--')) return flagsIn(code).filter((flag) => !anyFlag.includes(flag));
    if (!code.startsWith('postern ')) return [];
    const command = commands.find((name) => `${code} `.startsWith(`${name} `));
    const [, word] = /^ ([a-z]+)/.exec(code.slice(command.length)) ?? [];
    if (word && commands.some((name) => name.startsWith(`${command} `))) return [word];
    return flagsIn(code).filter((flag) => !flags[command].includes(flag));
  };

  const mistakes = ['postern gait', 'postern keys list --raw', '--colour', 'npm run ship'];
  expect(mistakes.flatMap(unknownIn)).toEqual(['gait', '--raw', '--colour', 'ship']);
  const unknown = PAGES.flatMap((page) =>
    codeOf(page).flatMap((code) => unknownIn(code).map((name) => `${page}: ${name} in ${code}`)),
  );
  expect(unknown).toEqual([]);
});
