/** The real command, since Node reads NODE_EXTRA_CA_CERTS only as it starts. */

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { tlsNaming } from '#service/gate/http/site-tls.js';
import { startGateCommand } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';
import { ask, until } from '../support/http.js';
import { GREETING, greet, isProbe, serve } from '../support/site.js';
import { SITE } from '../support/tokens.js';

const ONION = `${'a'.repeat(56)}.onion`;

/** A gate before an https site with a new self-signed certificate for `name`. */
async function startTls({ name, trusted = true, at = '127.0.0.1', flags = [], handle = greet }) {
  const cwd = scratchFolder();
  const command = `req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -keyout key -out cert -addext subjectAltName=${name}`;
  execFileSync('openssl', command.split(' '), { cwd, stdio: 'pipe' });
  const [key, cert] = ['key', 'cert'].map((file) => readFileSync(join(cwd, file)));

  const [seen, probes] = [[], []];
  const server = createServer({ key, cert, keepAliveTimeout: 60_000 }, (request, response) => {
    const names = { host: request.headers.host, asked: request.socket.servername };
    (isProbe(request) ? probes : seen).push(names);
    (isProbe(request) ? greet : handle)(request, response);
  });
  const { port, sockets } = await serve(server);

  if (trusted) vi.stubEnv('NODE_EXTRA_CA_CERTS', join(cwd, 'cert'));
  onTestFinished(() => vi.unstubAllEnvs());
  const site = { url: `https://${at}:${port}` };
  const gate = await startGateCommand({ site, flags: ['--mode', 'open', ...flags] });
  const visit = (host, options) => ask(gate, '/', { headers: { host }, ...options });
  return { gate, seen, probes, sockets, visit };
}

test.each([
  ['its address', { name: 'IP:127.0.0.1' }, SITE, SITE],
  ['its address, with no name to ask for', { name: 'IP:127.0.0.1' }, '[::1]:80', false],
  ["the visitor's Host", { name: `DNS:${SITE}` }, `${SITE.toUpperCase()}.:8080`, SITE],
  ['--site', { name: `DNS:${ONION}`, flags: ['--site', ONION] }, `www.${ONION}`, `www.${ONION}`],
  ['the name in --upstream', { name: 'DNS:localhost', at: 'localhost' }, SITE, 'localhost'],
])("a site with a certificate for %s is served, and sees the visitor's Host", async (...row) => {
  const [, options, host, asked] = row;
  const { seen, visit } = await startTls(options);
  expect(await visit(host)).toMatchObject({ status: 200, text: GREETING });
  expect(seen).toEqual([{ host, asked }]);
});

test.each([
  ['that is not trusted', { name: 'IP:127.0.0.1', trusted: false }, /refused: \w*SELF_SIGNED/],
  ['for another name', { name: 'DNS:other.test' }, /refused: \w*ALTNAME_INVALID/],
  ['for the Host, at a named site,', { name: `DNS:${SITE}`, at: 'localhost' }, /ALTNAME_INVALID/],
])('a certificate %s gives 502, and the log says why', async (_name, options, cause) => {
  const { gate, seen, visit } = await startTls(options);
  expect(await visit(SITE)).toMatchObject({ status: 502, code: 'site-down' });
  expect(seen).toEqual([]);
  await gate.says(cause);
  expect(gate.stderr).not.toContain(SITE);
});

test('a connection or session that was checked for one name serves no other', async () => {
  const { visit } = await startTls({ name: `DNS:${SITE}` });
  for (const method of ['GET', 'POST']) {
    expect((await visit(SITE, { method })).status).toBe(200);
    expect((await visit('other.test', { method })).status).toBe(502);
  }
});

test('a probe asks for the same name', async () => {
  const flags = ['--site', SITE, '--mode', 'auto'];
  const { probes, visit } = await startTls({ name: `DNS:${SITE}`, flags, handle() {} });
  for (let count = 0; count < 12; count++) visit(SITE).catch(() => {});
  await until(() => probes.length > 0);
  expect(probes[0]).toEqual({ host: SITE, asked: SITE });
});

test("strangers' names together keep no more idle connections than one name may", async () => {
  const held = [];
  const handle = (_, response) => held.push(response) === 80 && held.map((it) => it.end());
  const { sockets, visit } = await startTls({ name: 'IP:127.0.0.1', handle });
  await Promise.all(Array.from({ length: 80 }, (_, at) => visit(`name${at}.test`)));
  const open = () => sockets.filter(({ destroyed }) => !destroyed).length;
  // Without the cap, all would stay open and then go together.
  await until(() => open() <= 64);
  expect(open()).toBe(64);
});

test.each([
  ['127.0.0.1', ONION],
  ['172.17.0.2', ONION],
  ['fd00::2', ONION],
  ['192.0.2.7', ''],
  ['2001:db8::7', ''],
])('an onion name in a handshake with %s is %j', (address, servername) => {
  expect(tlsNaming(address, ONION)).toMatchObject({ servername, checkedFor: ONION });
});
