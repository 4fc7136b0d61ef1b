/** The gate's certificate and TLS listener, and a site that speaks TLS. */

import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';
import { expect, onTestFinished, test, vi } from 'vitest';
import { sampleIdentity } from '#service/demo/sample-descriptors.js';
import { postern } from '../../support/command.js';
import { scratchFolder } from '../../support/folder.js';
import { startGate } from '../../support/gate.js';
import { greet, serve, startSite } from '../../support/site.js';
import { findings } from './findings.js';

const { address: site } = sampleIdentity();
const DAY_MS = 86_400_000;
const local = (port) => ({ host: '127.0.0.1', port: Number(port) });

/** Self-signed, for 90 days. */
function certificate(names) {
  const cwd = scratchFolder();
  const key = '-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key';
  const more = names ? ` -addext subjectAltName=${names}` : '';
  const command = `req -x509 ${key} -days 90 -subj /CN=${site} -out cert${more}`;
  execFileSync('openssl', command.split(' '), { cwd, stdio: 'pipe' });
  return { tlsCert: join(cwd, 'cert'), tlsKey: join(cwd, 'key') };
}

const pemOf = ({ tlsCert, tlsKey }) => ({ cert: readFileSync(tlsCert), key: readFileSync(tlsKey) });

test.each([
  [`DNS:${site}`, /^ok .*matches its key.*\nok .* names \w{56}\.onion$/],
  ['DNS:example.org', /^fail .* is for DNS:example.org, and not for \w{56}\.onion/m],
  [`DNS:*.${site}`, /^warn .* is for DNS:\*\..* itself/m],
  [undefined, /^fail .* has no subjectAltName/m],
])('a certificate for %s is compared with --site', async (names, verdict) => {
  expect(await findings('tls', { ...certificate(names), site })).toMatch(verdict);
});

test('a certificate is judged by its dates, and its name only if one is known', async () => {
  const files = certificate(`DNS:${site}`);
  expect(await findings('tls', files)).toMatch(/^ok .*\nskip .*give --site/);
  const now = Date.now();
  const clock = vi.spyOn(Date, 'now');
  onTestFinished(() => clock.mockRestore());
  for (const [days, verdict] of [
    [-1, /^fail .*not valid before/],
    [80, /^warn .*valid until .*Renew it/],
    [91, /^fail .*expired at/],
  ]) {
    clock.mockReturnValue(now + days * DAY_MS);
    expect(await findings('tls', files)).toMatch(verdict);
  }
});

test('a key or certificate that cannot serve is named, and never shown', async () => {
  const [files, other] = [certificate(`DNS:${site}`), certificate(`DNS:${site}`)];
  const locked = `${files.tlsKey}.locked`;
  const lock = ['-aes128', '-passout', 'pass:word'];
  execFileSync('openssl', ['pkey', '-in', files.tlsKey, '-out', locked, ...lock]);
  const chain = `${files.tlsCert}.chain`;
  writeFileSync(
    chain,
    `${pemOf(files).cert}-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n`,
  );
  for (const [change, verdict] of [
    [{ tlsKey: other.tlsKey }, /^fail .* is not the key of the first certificate/],
    [{ tlsKey: files.tlsCert }, /^fail .*holds no private key/],
    [{ tlsKey: locked }, /^fail .*passphrase/],
    [{ tlsCert: files.tlsKey }, /^fail .*holds no certificate/],
    [{ tlsCert: chain }, /^fail TLS refuses/],
    [{ tlsCert: `${files.tlsCert}.absent` }, /^fail .*ENOENT/],
  ]) {
    const said = await findings('tls', { ...files, ...change });
    expect(said).toMatch(verdict);
    expect(said).not.toContain(String(pemOf(files).key).split('\n')[1]);
  }
  chmodSync(files.tlsKey, 0o644);
  expect(await findings('secret', files)).toMatch(/^warn .*key is open to other users/m);
});

/** A gate that speaks TLS after the PROXY line. */
async function startTlsGate(files) {
  const { core } = await startGate();
  const secure = createServer(pemOf(files), core.handle);
  const line = 'PROXY UNKNOWN\r\n';
  const server = createTcpServer((socket) => {
    socket.on('error', () => {});
    socket.once('readable', () => {
      if (String(socket.read(line.length)) === line) secure.emit('connection', socket);
      else socket.destroy();
    });
  });
  return local((await serve(server)).port);
}

test("the TLS listener's address must be free, or held by a gate like this one", async () => {
  const files = certificate(`DNS:${site}`);
  const listenTls = await startTlsGate(files);
  const [plain, other] = [local((await startGate()).port), local((await startSite()).port)];
  const plan = { ...files, listenTls, proxyProtocol: true };
  for (const [change, verdict] of [
    [{}, /^ok a gate is running/],
    [certificate(`DNS:${site}`), /^warn .*shows another certificate.*SIGHUP/],
    [{ proxyProtocol: false }, /^fail .*runs with --proxy-protocol/],
    [{ listenTls: undefined, listen: listenTls }, /^fail .*runs with TLS/],
    [{ listenTls: plain, proxyProtocol: false }, /^fail .*runs without TLS/],
    [{ listenTls: other }, /^fail .*taken by another program.*--listen-tls$/],
    [{ listenTls: { path: join(scratchFolder(), 'tls') } }, /^ok .*is free$/],
    [{ listen: listenTls }, /^fail .*--listen has that address/],
  ]) {
    expect(await findings('listen', { ...plan, ...change })).toMatch(verdict);
  }
});

/** The real command, since Node reads NODE_EXTRA_CA_CERTS only as it starts. */
async function checkSite(upstream, trusted, ...flags) {
  const folder = scratchFolder();
  const places = ['--upstream', upstream, '--listen', `unix:${folder}/gate`, '--data', folder];
  const env = trusted && { NODE_EXTRA_CA_CERTS: trusted.tlsCert };
  const { stdout } = await postern(['check', ...places, ...flags], { env });
  return stdout.match(/^\w+ +site .*/gm).join('\n');
}

test.each([
  [`DNS:${site}`, '127.0.0.1', ['--site', site], /^ok .*status 200$/],
  ['IP:127.0.0.1', '127.0.0.1', ['--site', site], /^ok .*status 200$/],
  ['IP:127.0.0.1', '127.0.0.1', [], /^ok .*status 200$/],
  ['DNS:localhost', 'localhost', ['--site', site], /^ok .*status 200$/],
  [`DNS:${site}`, '127.0.0.1', [], /^ok .*\nwarn .*certificate is for DNS:\w+\.onion.*Give --site/],
  ['DNS:example.org', '127.0.0.1', ['--site', site], /^fail .*altnames.*certificate for that name/],
  [`DNS:${site}`, 'localhost', ['--site', site], /^fail .*altnames/],
])('a site with a certificate for %s, given as %s with %j', async (names, host, flags, verdict) => {
  const files = certificate(names);
  const { port } = await serve(createServer(pemOf(files), greet));
  expect(await checkSite(`https://${host}:${port}`, files, ...flags)).toMatch(verdict);
});

test('a site is asked for by the name that the gate serves, and must be trusted', async () => {
  const [usual, named, asked] = [certificate('DNS:example.org'), certificate(`DNS:${site}`), []];
  const SNICallback = (name, done) =>
    done(null, name === site && createSecureContext(pemOf(named)));
  const server = createServer({ ...pemOf(usual), SNICallback }, greet);
  const { port } = await serve(server.on('request', ({ headers }) => asked.push(headers.host)));
  const upstream = `https://127.0.0.1:${port}`;
  expect(await checkSite(upstream, named, '--site', site)).toMatch(/^ok /);
  expect(asked).toEqual([site]);
  expect(await checkSite(upstream, usual, '--site', site)).toMatch(/^fail .*NODE_EXTRA_CA_CERTS/);
  expect(await checkSite(upstream, undefined)).toMatch(/^fail .*NODE_EXTRA_CA_CERTS/);
  const plain = `https://127.0.0.1:${(await startSite()).port}`;
  expect(await checkSite(plain, named, '--site', site)).toMatch(/^fail .*no TLS answer.*http:\/\//);
});

test('without --site, certificates are compared with the address of the service', async () => {
  const [files, folder] = [certificate('DNS:example.org'), scratchFolder()];
  const [torrc, listen] = [join(folder, 'torrc'), { path: join(folder, 'gate') }];
  writeFileSync(join(folder, 'hostname'), `${site}\n`);
  writeFileSync(torrc, `HiddenServiceDir ${folder}\nHiddenServicePort 80 unix:${listen.path}`);
  expect(await findings('tls', { ...files, torrc, listen })).toContain(`and not for ${site}`);
  const { port } = await serve(createServer(pemOf(files), greet));
  const flags = ['--torrc', torrc, '--listen', `unix:${listen.path}`];
  expect(await checkSite(`https://127.0.0.1:${port}`, files, ...flags)).toMatch(/^fail .*altnames/);
});

test('postern torrc leads port 443 to --listen-tls, with or without port 80', async () => {
  const portsOf = async (...flags) =>
    (await postern(['torrc', ...flags])).stdout.match(/(?<=HiddenServicePort ).*/g);
  expect(await portsOf('--listen-tls', 8443)).toEqual(['443 127.0.0.1:8443']);
  expect(await portsOf('--listen-tls', 'unix:/run/tls', '--listen', 81)).toEqual([
    '80 127.0.0.1:81',
    '443 unix:/run/tls',
  ]);
  for (const flags of [[0], [81, '--listen', 81]]) {
    expect((await postern(['torrc', '--listen-tls', ...flags])).status).toBe(2);
  }
});
