/** `--listen-tls`, as tor leads port 443 to it. */

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { Duplex } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { connect as connectTls } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { onCircuit } from '../support/circuits.js';
import { gateArguments, postern, startGateCommand } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';
import { dial, head, until, wireOf } from '../support/http.js';
import { GREETING, startSite } from '../support/site.js';
import { altered, mintTokens } from '../support/tokens.js';
import { ONION } from '../support/visitor.js';

function certify(cwd = scratchFolder(), name = 'first') {
  const command = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=${name} -keyout key -out cert -addext subjectAltName=DNS:${ONION}`;
  execFileSync('openssl', command.split(' '), { cwd, stdio: 'pipe' });
  return { cwd, cert: join(cwd, 'cert'), key: join(cwd, 'key') };
}

const flagsFor = ({ cert, key }) => [
  '--listen-tls',
  '127.0.0.1:0',
  '--tls-cert',
  cert,
  '--tls-key',
  key,
];
const get = (...lines) => head('GET / HTTP/1.1', `Host: ${ONION}`, ...lines);

async function startTlsGate(flags = ['--proxy-protocol'], data = undefined) {
  const files = certify();
  const gate = await startGateCommand({ data, flags: [...flagsFor(files), ...flags] });
  const [, port] = await gate.says(/https:\/\/127.0.0.1:(\d+)/);
  /** The PROXY line comes in one piece with the hello. */
  async function open(circuit, options) {
    const raw = connect({ port, host: '127.0.0.1' }).on('error', () => {});
    onTestFinished(() => raw.destroy());
    let line = Buffer.from(onCircuit(circuit));
    const socket = new Duplex({
      allowHalfOpen: false,
      read() {},
      write(chunk, _encoding, done) {
        raw.write(Buffer.concat([line, chunk]), () => done());
        line = Buffer.alloc(0);
      },
    });
    raw.on('data', (bytes) => socket.push(bytes)).on('close', () => socket.push(null));
    const tls = connectTls({ socket, servername: ONION, ca: readFileSync(files.cert), ...options });
    const wire = wireOf(tls);
    await once(tls, 'secureConnect');
    return wire;
  }
  return Object.assign(gate, { files, open, tlsPort: Number(port) });
}

/** From a gate with the same keys that expects no PROXY line. */
async function tokensAhead(count) {
  const gate = await startGateCommand();
  const tokens = await mintTokens(gate, count, { site: ONION });
  await gate.stop();
  return { tokens, data: gate.data };
}

test('a token buys a Secure pass behind the PROXY line, and the site is told of the scheme', async () => {
  const { tokens, data } = await tokensAhead(2);
  const gate = await startTlsGate(undefined, data);
  const wire = await gate.open(1);
  await wire.send(get(`Postern-Token: ${tokens[0]}`, 'X-Forwarded-Proto: gopher'));
  expect(await wire.read(GREETING)).toMatch(
    /^HTTP\/1.1 200.*Set-Cookie: postern=[^\r]*; Secure\r/s,
  );
  const plain = await dial(gate, onCircuit(1) + get(`Postern-Token: ${tokens[1]}`));
  expect(await plain.read()).toMatch(/Set-Cookie: postern=[^\r]*\.onion\r/);
  const schemes = gate.site.seen.map(({ headers }) => headers['x-forwarded-proto']);
  expect(schemes).toEqual(['https', undefined]);
});

test('a forgery on one port ends its circuit on the other, and no other circuit', async () => {
  const { tokens, data } = await tokensAhead(1);
  const gate = await startTlsGate(undefined, data);
  const [same, other] = [await gate.open(1), await gate.open(2)];
  await dial(gate, onCircuit(1) + get(`Postern-Token: ${altered(tokens[0], -1)}`));
  expect(await same.rest()).toBe('');
  await other.send(get());
  expect(await other.read()).toMatch(/^HTTP\/1.1 503/);
});

test('SIGHUP brings a new certificate, keeps the old one if that is bad, and cuts no connection', async () => {
  const gate = await startTlsGate([]);
  const nameShown = async () => (await gate.open()).socket.getPeerCertificate().subject.CN;
  const old = await gate.open();
  certify(gate.files.cwd, 'second');
  gate.child.kill('SIGHUP');
  await gate.says(/reloaded the certificate/);
  expect(await nameShown()).toBe('second');
  writeFileSync(gate.files.key, readFileSync(certify().key));
  gate.child.kill('SIGHUP');
  await gate.says(/keeping the old certificate: .*is not the key of/);
  expect(await nameShown()).toBe('second');
  await old.send(get());
  expect(await old.read()).toMatch(/^HTTP\/1.1 503/);
  expect((await gate.stop()).status).toBe(0);
});

test.each(['TLSv1.2', 'TLSv1.3'])(
  'no session of %s is resumed, which would link circuits',
  async (maxVersion) => {
    const gate = await startTlsGate();
    const first = await gate.open(1, { maxVersion });
    await first.send(get());
    await first.read();
    const session = first.socket.getSession();
    expect((await gate.open(2, { maxVersion, session })).socket.isSessionReused()).toBe(false);
  },
);

test('a reset that meets the end of the handshake leaves nothing open at the site', async () => {
  const gate = await startTlsGate(['--mode', 'auto']);
  for (let count = 0; count < 20; count++) {
    const raw = connect({ port: gate.tlsPort, host: '127.0.0.1' }).on('error', () => {});
    await once(raw, 'connect');
    const tls = connectTls({ socket: raw, rejectUnauthorized: false }).on('error', () => {});
    await once(tls, 'secureConnect');
    tls.write(get());
    if (count % 2 === 1) await setImmediate();
    raw.resetAndDestroy();
  }
  const status = async () =>
    JSON.parse((await postern(['status', '--json', '--data', gate.data])).stdout);
  await until(async () => (await status()).site.open === 0);
});

test('a circuit that only shakes hands is cut off', async () => {
  const gate = await startTlsGate();
  const shake = (circuit) => gate.open(circuit).then(({ socket }) => socket.destroy());
  const shakeOften = async () => {
    for (let count = 0; count < 3000; count++) await shake(1);
  };
  await expect(shakeOften()).rejects.toThrow();
  await shake(2);
});

test('each port says in the log when it gets what is meant for the other', async () => {
  const gate = await startTlsGate([]);
  await (await dial({ port: gate.tlsPort }, get())).rest();
  await gate.says(/--listen-tls did not begin with TLS/);
  connectTls({ port: gate.port, host: '127.0.0.1' }).on('error', () => {});
  await gate.says(/began with TLS: .* lead that to --listen-tls/);
});

test('a file may hold both key and certificate, as Windows saves it, and a wrong one is named', async () => {
  const files = certify();
  const both = join(files.cwd, 'both');
  const text = [files.key, files.cert].map((it) => readFileSync(it, 'utf8')).join('');
  writeFileSync(both, `\ufeff${text.replaceAll('\n', '\r\n')}`, { mode: 0o600 });
  await startGateCommand({ flags: flagsFor({ cert: both, key: both }) });

  const locked = join(files.cwd, 'locked');
  execFileSync('openssl', [
    'pkey',
    '-in',
    files.key,
    '-out',
    locked,
    '-aes128',
    '-passout',
    'pass:1234',
  ]);
  const usual = gateArguments({ site: await startSite(), data: scratchFolder() });
  const faults = [
    [flagsFor({ ...files, cert: files.key }), /key: it holds no certificate in PEM/],
    [flagsFor({ ...files, key: files.cert }), /cert: it holds no private key/],
    [flagsFor({ ...files, key: locked }), /locked: it is locked with a passphrase/],
    [['--listen-tls', '8443'], /--listen-tls has no use without --tls-cert/],
    [flagsFor(files).slice(2), /--tls-cert has no use without --listen-tls or --onion/],
  ];
  for (const [flags, cause] of faults)
    expect((await postern([...usual, ...flags])).stderr).toMatch(cause);
});
