/** Exchanges that end before, or go on after, where Node expects. */

import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ruleOptionsFor } from '#service/gate/rules.js';
import { startGate } from '../../support/gate.js';
import { ask, dial, head, requestTo, until } from '../../support/http.js';
import { lacks } from '../../support/programs.js';
import { startRawSite } from '../../support/site.js';

const OK = head('HTTP/1.1 200 OK', 'Content-Length: 0');
const asLatin1 = (text) => Buffer.from(text).toString('latin1');
const calmGate = async (options) =>
  startGate({ mode: 'auto', site: await startRawSite(), ...options });

test('a connection is not reused after a 304 that announces a body, which may yet come', async () => {
  const gate = await calmGate();
  const visitor = await dial(gate, requestTo(gate, 'GET /'));
  const site = await gate.site.accept();
  await site.read();
  await site.send(head('HTTP/1.1 304 Not Modified', 'Content-Length: 40'));
  expect(await visitor.read()).toMatch(/^HTTP\/1.1 304/);
  expect(await site.rest()).toBe('');
});

test("an upload's head reaches the site though none of its body has come", async () => {
  const gate = await calmGate();
  await dial(gate, requestTo(gate, 'PUT /file', 'Content-Length: 5'));
  expect(await (await gate.site.accept()).read()).toMatch(/^PUT \/file /);
});

test('an upload that the site accepts early is sent whole, and counts until then', async () => {
  const gate = await calmGate();
  const rest = `${'b'.repeat(8_000_000)}end`;
  const visitor = await dial(
    gate,
    `${requestTo(gate, 'POST /', `Content-Length: ${1 + rest.length}`)}a`,
  );
  const site = await gate.site.accept();
  await site.read('\r\n\r\na');
  await site.send(head('HTTP/1.1 202 Accepted', 'Content-Length: 0'));
  expect(await visitor.read()).toMatch(/^HTTP\/1.1 202/);
  const { open } = gate.core.policy.lanes.site.books;
  expect(open.size).toBe(1);
  await visitor.send(rest);
  expect((await site.rest()).length).toBe(rest.length);
  await until(() => open.size === 0);

  await visitor.send(requestTo(gate, 'GET /next'));
  expect(await (await gate.site.accept()).read()).toMatch(/^GET \/next /);
});

test('an accepted upload that stops moving does not hold back the end of the response', async () => {
  const gate = await calmGate();
  const visitor = await dial(gate, `${requestTo(gate, 'POST /', 'Content-Length: 9')}a`);
  await (await gate.site.accept()).send(
    `${head('HTTP/1.1 200 OK', 'Transfer-Encoding: chunked')}0\r\n\r\n`,
  );
  await visitor.read();
  expect(await visitor.read()).toBe('0\r\n\r\n');
  await until(() => gate.core.policy.lanes.site.books.open.size === 0);
});

test.each(['visitor', 'site'])('such an upload ends when the %s hangs up', async (who) => {
  const gate = await calmGate();
  const visitor = await dial(gate, `${requestTo(gate, 'POST /', 'Content-Length: 9')}a`);
  const site = await gate.site.accept();
  await site.read();
  await site.send(OK);
  await visitor.read();
  ({ visitor, site })[who].socket.destroy();
  await site.rest();
  await until(() => gate.core.policy.lanes.site.books.open.size === 0);
});

test('UTF-8 in a target reaches the site as it was sent, and rules read it', async () => {
  const gate = await calmGate({ rules: [{ path: '/caf%C3%A9', token: 'required' }] });
  const line = asLatin1('GET /ü?q=é');
  const [first, rest] = requestTo(gate, line).split('?');
  const visitor = await dial(gate, first);
  await ask(gate, '/.well-known/postern/work');
  await visitor.send(`?${rest}`);
  expect(await (await gate.site.accept()).read('\r\n')).toBe(`${line} HTTP/1.1\r\n`);
  const guarded = await dial(gate, requestTo(gate, asLatin1('GET /café')));
  expect(await guarded.read()).toMatch(/^HTTP\/1.1 503/);
});

test.skipIf(lacks('curl'))(
  'curl gets such a target on a connection that it has used before',
  async () => {
    const gate = await startGate({ mode: 'auto' });
    const urls = ['/a', '/b?q=é'].map((target) => gate.origin + target);
    // Node's own server could not read it, so the site's 400 shows that the gate passed it on.
    const { stdout } = await promisify(execFile)('curl', ['-si', '--noproxy', '*', ...urls]);
    expect(stdout.match(/HTTP\/1.1 [^\r]*/g)).toEqual([
      'HTTP/1.1 200 OK',
      'HTTP/1.1 400 Bad Request',
    ]);
  },
);

test.skipIf(lacks('lynx'))('Lynx shows the challenge page', async () => {
  const gate = await startGate();
  const { stdout } = await promisify(execFile)('lynx', ['-dump', gate.origin]).catch((it) => it);
  expect(stdout).toContain('This site is very busy');
});

test("a rule on a script holds whatever follows the script's name, and hides no stricter rule", () => {
  const rules = [
    { path: '/index.php', cost: 2 },
    { path: '/index.php/export*', token: 'required' },
    { path: '/*', token: 'exempt' },
  ];
  const optionsAt = (target) => ruleOptionsFor(rules, 'GET', target);
  expect(optionsAt('/index.php/x')).toMatchObject({ cost: 2 });
  expect(optionsAt('/index.php/export')).toMatchObject({ token: 'required' });
  expect(optionsAt('/index.phpx')).toMatchObject({ token: 'exempt' });
});
