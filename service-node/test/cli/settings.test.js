/** Flags, variables and the settings file. */

import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { checkTogether } from '#service/cli/gate-checks.js';
import { parseConfig } from '#service/cli/gate-config.js';
import { readSettings } from '#service/cli/gate-sources.js';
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
  ['listen = 8080', 'price = [1]', /^line 3: .*one plain value/],
  ['listen = 8080', '"\\u001b[2J" = 1', /^line 3: unknown key "\?\[2J"/],
  ['listen = 8080', 'data = "twice"', /^line 4: this is not valid TOML/],
  ['= true', '= "yes"', /^line 5: .*true, false/],
  ['b.onion', 'b.onion/path', /^line 7: publish-to is invalid/],
  [/\[\[rule\]\]/g, '[[rules]]', /^line 12: .* mean "rule"/],
  [/\[\[rule\]\].*/s, '[rule]\npath = "/"', /^line 12: .*double brackets/],
  ['"exempt"', '"exmpt"', /^line 14: .* mean "exempt"/],
  ['path = "/search*"', '', /^line 16: this rule needs a path/],
  ['/search*', '/*/search', /^line 17: path is invalid/],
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
