/** Flags, variables and the settings file. */

import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { addGateCommands } from '#service/cli/gate-commands.js';
import { checkTogether } from '#service/gate/settings/checks.js';
import { parseConfig, readSettings } from '#service/gate/settings/sources.js';
import { postern } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';

const FILE = `# A forum
upstream = "unix:run/my site.sock"
listen = 8080
data = "state"
proxy-protocol = true
token-types = [5, 1]
publish-to = [
  "http://a.onion",
  "http://b.onion",
]

[[rule]]
path = "/feed.xml"
token = "exempt"

[[rule]]
path = "/search*"
methods = ["get", "POST"]
cost = 5
`;

function saved(contents, folder = scratchFolder()) {
  writeFileSync(join(folder, 'gate.toml'), contents);
  return join(folder, 'gate.toml');
}

test.each([
  ['as it is', FILE],
  ['with a BOM and CRLF', `\ufeff${FILE.replaceAll('\n', '\r\n')}`],
  ['in UTF-16', Buffer.from(`\ufeff${FILE}`, 'utf16le')],
  ['with other spacing', FILE.replaceAll(' = ', '\t=').replaceAll('\n', ' \n\n\t').trimEnd()],
])('a file reads the same %s, with paths from its own folder', async (_how, contents) => {
  const folder = scratchFolder();
  expect(await readSettings({ config: saved(contents, folder) }, {})).toEqual({
    upstream: new URL(`unix:${folder}/run/my%20site.sock`),
    listen: { host: '127.0.0.1', port: 8080 },
    data: join(folder, 'state'),
    proxyProtocol: true,
    tokenTypes: [5, 1],
    publishTo: [new URL('http://a.onion'), new URL('http://b.onion')],
    rules: [
      { path: '/feed.xml', token: 'exempt' },
      { path: '/search*', methods: ['GET', 'POST'], cost: 5 },
    ],
  });
});

test('a path in another encoding is refused, and a comment in it is not', async () => {
  const read = (text) => readSettings({ config: saved(Buffer.from(text, 'latin1')) }, {});
  await expect(read('\ndata = "/caf\xe9"')).rejects.toThrow(/line 2: data is invalid.*UTF-8/);
  expect(await read('# caf\xe9\nprice = 1')).toEqual({ price: 1, rules: [] });
});

/** For each kind of value that the help names, one as TOML has it. Numbers and switches aside. */
const SAMPLES = {
  upstream: 'http://127.0.0.1:3000',
  store: 'redis://127.0.0.1/2',
  'publish-to': ['http://a.onion', 'http://b.onion'],
  'onion-address': `${'a'.repeat(56)}.onion`,
  site: 'site.test',
  'allow-tcb': ['SWHardeningNeeded', 'OutOfDate'],
  '<sha256>': 'ab'.repeat(32),
  '<address>': 'unix:/run/socket',
  '<host:port>': '127.0.0.1:81',
  '<file>': '/a/file',
  '<path>': '/a/path',
  '<seconds>': 24,
  '<folder>': '/a/folder',
  '<mode>': 'siege',
  '<list>': [5, 1],
  '<n>': 24,
};

test('every flag of the gate means the same as a variable, in the file and to postern check', async () => {
  const program = new Command();
  addGateCommands(program);
  const [gate, check] = program.commands;
  const flagsOf = ({ options }) => options.map(({ flags }) => flags);
  expect(flagsOf(check)).toEqual(['--torrc <file>', ...flagsOf(gate)]);

  const manual = readFileSync(
    new URL('../../../docs/reference/settings.md', import.meta.url),
    'utf8',
  );
  const options = gate.options.filter(({ long }) => long !== '--config');
  expect(options.length).toBeGreaterThan(30);
  for (const option of options) {
    const [key, name] = [option.name(), option.attributeName()];
    const value = option.required ? (SAMPLES[key] ?? SAMPLES[option.flags.split(' ')[1]]) : true;
    gate.parseOptions(option.required ? [option.long, String(value)] : [option.long]);
    const byFlag = await readSettings({ [name]: gate.opts()[name] }, {});
    expect(Object.keys(byFlag)).toEqual([name]);
    const variable = `POSTERN_${key.toUpperCase().replaceAll('-', '_')}`;
    expect(await readSettings({}, { [variable]: String(value) })).toEqual(byFlag);
    expect(parseConfig(`${key} = ${JSON.stringify(value)}`, '/')).toEqual({ ...byFlag, rules: [] });
    const mistyped = `\n\n${key.toUpperCase().replaceAll('-', '_')}${key.at(-1)} = 1`;
    expect(() => parseConfig(mistyped, '/')).toThrow(new RegExp(`^line 3: .* mean "${key}"`));
    expect(manual).toMatch(new RegExp(`\`(--)?${key}[\` ]`));
  }
});

test("a rule's path may be typed as the address bar shows it", () => {
  const { rules } = parseConfig('[[rule]]\npath = "/d\u00e9p\u00f4t 1/%41*"', '/');
  expect(rules).toEqual([{ path: '/d%C3%A9p%C3%B4t%201/%41*' }]);
});

test('a file that is nested too deeply is refused as a mistake in it', () => {
  expect(() => parseConfig(`price = ${'['.repeat(50_000)}${']'.repeat(50_000)}`, '/')).toThrow(
    'nested too deeply',
  );
});

test("a store's socket is found from the file's folder too", () => {
  const { store } = parseConfig('store = "unix:redis.sock?db=2"', '/my gate');
  expect(store).toBe('unix:/my%20gate/redis.sock?db=2');
});

test('a flag wins over a variable, and a variable over the file', async () => {
  const environment = {
    POSTERN_CONFIG: saved('price = 1\npass-seconds = 1\nkey-hours = 12\nonion = true\ndata = "a"'),
    POSTERN_PRICE: '2',
    POSTERN_PASS_SECONDS: '2',
    POSTERN_KEY_HOURS: '',
    POSTERN_ONION: '0',
    POSTERN_DATA: 'b',
  };
  const expected = { price: 3, passSeconds: 2, keyHours: 12, onion: false, data: resolve('b') };
  expect(await readSettings({ price: '3' }, environment)).toEqual({ ...expected, rules: [] });
  await expect(readSettings({}, { POSTERN_PRICE: 'x' })).rejects.toThrow(/^POSTERN_PRICE is inv/);
});

test.each([
  ['listen =', 'lisen =', /^line 3: unknown key "lisen". Did you mean "listen"\?$/],
  ['proxy-protocol', 'proxy_protocol', /^line 5: .* mean "proxy-protocol"/],
  ['listen = 8080', 'mode = "seige"', /^line 3: mode is invalid.* mean "siege"/],
  ['listen = 8080', 'price = 1.5', /^line 3: price is invalid. It must be a whole number/],
  ['listen = 8080', '__proto__.price = 1', /^line 3: unknown key "__proto__"/],
  ['listen = 8080', 'price.floor = 1', /^line 3: .*one plain value/],
  ['listen = 8080', 'proto = true', /^line 3: .* mean "proxy-protocol"/],
  ['listen = 8080', 'price = [1]', /^line 3: .*one plain value/],
  ['listen = 8080', '"\\u001b[2J" = 1', /^line 3: unknown key "\\u001b\[2J"/],
  ['listen = 8080', 'data = "twice"', /^line 4: this is not valid TOML .*key multiple times/],
  ['8080', '127.0.0.1:8080', /^line 3: .*Put text in double quotes/],
  ['"state"', '\u201cstate\u201d', /^line 4: .*straight quotes/],
  ['listen =', 'listen\u00a0=', /^line 3: .*not a plain space/],
  ['listen =', 'listen:', /^line 3: .*KEY = VALUE/],
  [/\n/g, '\r', /^line 1: .*LF or CRLF/],
  ['"state"', '"~/state"', /^line 4: data is invalid.* without ~/],
  ['listen = 8080', 'mode = ""', /^line 3: .*auto, open, siege\.$/],
  ['listen = 8080', 'mode = "\uff53\uff49ege"', /^line 3: .* mean "siege"/],
  ['= true', '= "yes"', /^line 5: .*true, false/],
  ['b.onion', 'b.onion/path', /^line 7: publish-to is invalid/],
  [/\[\[rule\]\]/g, '[[rules]]', /^line 12: .* mean "rule"/],
  [/\[\[rule\]\].*/s, '[rule]\npath = "/"', /^line 12: .*double brackets/],
  ['"exempt"', '"exmpt"', /^line 14: .* mean "exempt"/],
  ['path = "/search*"', '', /^line 16: this rule needs a path/],
  ['/search*', '/search?q=*', /^line 17: path is invalid/],
  ['methods', 'method', /^line 18: .* mean "methods"/],
  ['POST', 'PSOT', /^line 18: .* mean "POST"/],
  ['cost = 5', 'price = 5', /^line 19: price must come before the first \[\[rule\]\]/],
])('%s changed to %j is refused with its line', (right, wrong, advice) => {
  const text = FILE.replace(right, wrong);
  expect(() => parseConfig(text, '/')).toThrow(advice);
  expect(() => parseConfig(text.replaceAll('\n', '\r\n'), '/')).toThrow(advice);
});

test.each([
  ['file', () => ['--config', saved('store = "redis://:hunter2@127.0.0.1')], /toml, line 1: /],
  ['flag', () => ['--store', 'reddis://:hunter2@127.0.0.1'], /--store is invalid/],
])('a mistake in a %s exits with 2, and shows no password', async (_where, flags, advice) => {
  const { status, stderr } = await postern(['gate', ...flags()]);
  expect([status, stderr]).toEqual([2, expect.stringMatching(advice)]);
  expect(stderr).not.toContain('hunter2');
});

test.each([
  [{ listen: undefined }, "required option '--listen' or '--onion'"],
  [{ check: true }, '--upstream cannot be used with --check'],
  [{ maxRate: 5 }, '--max-rate has no use without --check'],
  [{ torrcExtra: '/a', onion: false }, '--torrc-extra has no use without --onion'],
  [{ priceCeiling: 100 }, '--price-floor (200) is above --price-ceiling (100)'],
])('%j does not go with the rest', (change, advice) => {
  const usual = { upstream: new URL('http://127.0.0.1'), listen: { path: '/a' }, data: '/b' };
  expect(checkTogether(usual)).toEqual(usual);
  expect(() => checkTogether({ ...usual, ...change })).toThrow(advice);
});
