/** The real command, since Node reads NODE_EXTRA_CA_CERTS only as it starts. */

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startGateCommand } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';
import { GREETING, greet, isProbe, serve } from '../support/site.js';
import { mintTokens, SITE, spend } from '../support/tokens.js';

/** Visits, under the name `SITE`, an https site with a new self-signed certificate for `name`. */
async function visit({ name, trusted }) {
  const cwd = scratchFolder();
  const command = `req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -keyout key -out cert -addext subjectAltName=${name}`;
  execFileSync('openssl', command.split(' '), { cwd, stdio: 'pipe' });
  const [key, cert] = ['key', 'cert'].map((file) => readFileSync(join(cwd, file)));

  const hosts = [];
  const server = createServer({ key, cert }, greet);
  server.on('request', (request) => isProbe(request) || hosts.push(request.headers.host));
  const { port } = await serve(server);

  if (trusted) vi.stubEnv('NODE_EXTRA_CA_CERTS', join(cwd, 'cert'));
  onTestFinished(() => vi.unstubAllEnvs());
  const gate = await startGateCommand({ site: { url: `https://127.0.0.1:${port}` } });
  const [token] = await mintTokens(gate, 1, { site: SITE });
  return { gate, hosts, reply: await spend(gate, token, { host: SITE }) };
}

test("an https site with a trusted certificate is served, and sees the visitor's Host", async () => {
  const { reply, hosts } = await visit({ name: 'IP:127.0.0.1', trusted: true });
  expect(reply).toMatchObject({ status: 200, text: GREETING });
  expect(hosts).toEqual([SITE]);
});

test.each([
  ['that is not trusted', { name: 'IP:127.0.0.1', trusted: false }, /SELF_SIGNED/],
  ["for the visitor's Host alone", { name: `DNS:${SITE}`, trusted: true }, /ALTNAME_INVALID/],
])('a certificate %s gives 502, and the log says why', async (_name, certificate, cause) => {
  const { gate, reply, hosts } = await visit(certificate);
  expect(reply).toMatchObject({ status: 502, code: 'site-down' });
  expect(hosts).toEqual([]);
  await gate.says(cause);
});
