// No connection can be made here: `no-network.js` ends the command at the first try, and where the
// system allows it, the command has a network namespace of its own too.

import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makePlan } from '#service/gate/drill/plan.js';
import { parsePath } from '#service/gate/drill/target.js';
import { readSettings } from '#service/gate/settings/sources.js';
import { scratchFolder } from '../../support/folder.js';

const MAIN = createRequire(import.meta.url).resolve('#service/cli/main.js');
const UNSHARE = ['unshare', '--net', ...(process.getuid() === 0 ? [] : ['--map-root-user'])];
const ISOLATE = spawnSync(UNSHARE[0], [...UNSHARE.slice(1), 'true']).status === 0 ? UNSHARE : [];
const ELSEWHERE = 'http://192.0.2.1:3000';

function drillOffline(args, env = {}) {
  const node = [process.execPath, '--import', new URL('./no-network.js', import.meta.url).href];
  const [program, ...rest] = [...ISOLATE, ...node, MAIN, 'drill', ...args];
  return spawnSync(program, rest, { env: { ...process.env, ...env }, encoding: 'utf8' });
}

function configWith(text) {
  const file = join(scratchFolder(), 'postern.toml');
  writeFileSync(file, text);
  return file;
}

const planFor = async (flags) => makePlan(await readSettings(flags, {}));

test.each([
  ...['site.test', 'localhost.', 'localhost.site.test', 'a.localhost', '127.0.0.1.site.test'],
  ...['192.0.2.1', '10.0.0.1', '128.0.0.1', '126.255.255.255', '[2001:db8::1]', '[fe80::1]'],
  ...['0.0.0.0:3000', '0:3000', '[::]:3000', '3000', '0127.0.0.1', '3221225985', '0xc0.0.2.1'],
  ...['[::ffff:192.0.2.1]', '[::ffff:0.0.0.0]', '[::127.0.0.1]', '[64:ff9b::127.0.0.1]'],
  ...['https://site.test', 'http://site.test\\', '\u2460\u2468\u2461.0.2.1'],
])('%s is refused as not on loopback', async (upstream) => {
  await expect(planFor({ upstream })).rejects.toThrow('must be on loopback or a Unix socket');
});

test.each([
  'http://127.0.0.1@site.test',
  'http://127.0.0.1:80@site.test',
  'http://user:hunter2@127.0.0.1',
  'http://site.test#@127.0.0.1',
  'http://site.test\\@127.0.0.1',
])('%s is refused, and not repeated', async (upstream) => {
  const refusal = /^--upstream is invalid\. It must be a bare origin: [a-z ]+\.$/;
  await expect(planFor({ upstream })).rejects.toThrow(refusal);
});

test.each([
  ['127.8.9.1:3000', 'http://127.8.9.1:3000/'],
  ['LOCALHOST:3000', 'http://localhost:3000/'],
  ['https://[::1]:3000', 'https://[::1]:3000/'],
  ['0x7f.1:3000', 'http://127.0.0.1:3000/'],
  ['2130706433', 'http://127.0.0.1/'],
  ['[::ffff:127.0.0.1]', 'http://[::ffff:7f00:1]/'],
  ['unix:/run/site.sock', 'unix:/run/site.sock'],
])('%s is taken as %s', async (upstream, href) => {
  expect((await planFor({ upstream })).upstream.href).toBe(href);
});

test.each(['listen', 'admin'])("the real gate's %s address is refused", async (name) => {
  const planning = planFor({ upstream: 'localhost:8080', [name]: '127.0.0.1:8080' });
  await expect(planning).rejects.toThrow("is the gate's own address");
});

test.each([
  ['a flag', () => [['--upstream', 'site.test']]],
  ['a file', () => [['--config', configWith(`upstream = "${ELSEWHERE}"`)]]],
  ['POSTERN_CONFIG', () => [[], { POSTERN_CONFIG: configWith(`upstream = "${ELSEWHERE}"`) }]],
  [
    'POSTERN_UPSTREAM over a harmless file',
    () => [['--config', configWith('upstream = "127.0.0.1:9"')], { POSTERN_UPSTREAM: ELSEWHERE }],
  ],
])('another host from %s is refused before any packet', (_, given) => {
  const [args, env] = given();
  const { status, stdout, stderr } = drillOffline([...args, '--yes'], env);
  expect(stderr).toContain('must be on loopback or a Unix socket');
  expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
});

test('with no terminal it says what it would do, and only --yes makes it connect', () => {
  const { status, stderr } = drillOffline(['--upstream', 'localhost:9']);
  expect(stderr).toMatch(/Real visitors will feel it.*nothing was sent.*add --yes/s);
  expect(status).toBe(2);
  expect(drillOffline(['--upstream', 'localhost:9', '--yes']).status).toBe(99);
});

test.each([
  ['/search?q=a b#top', '/search?q=a%20b'],
  ['/caf\u00e9', '/caf%C3%A9'],
])('the path %s is sent as %s', (text, path) => {
  expect(parsePath(text)).toBe(path);
});

test.each([
  ...['', 'search', 'http://site.test/', '//site.test/', '/\\site.test', '/a\r\nHost: b'],
  ...['/.well-known/postern/pass', '/a/../.well-known/postern/wait', `/${'a'.repeat(2000)}`],
])('the path %j is refused with advice', (text) => {
  expect(() => parsePath(text)).toThrow(/^It must be /);
});
