// How to try the manual's shell blocks, and the files and output that go with them.

import { connect } from 'node:net';
import { text as textOf } from 'node:stream/consumers';
import { expect } from '@playwright/test';
import { Redis } from 'iovalkey';
import { Postern } from '#sdk/index.js';
import { DIRECTORY_ROUTES } from '#sdk/wire/directory.js';
import { ROUTES } from '#sdk/wire/names.js';
import { startRedis } from '#support/redis.js';
import { blocksOf, commandsOf, proseOf, readSource } from '../../dist/e2e/support/manual.js';
import { reservePort } from '../../dist/e2e/support/ports.js';
import { ONION } from '../../dist/e2e/support/servers.js';
import { GREETING } from './fixtures.js';

const GATE = 'postern gate --upstream http://127.0.0.1:3000 --listen 8080 --data /var/lib/postern';
const PROXY_LINE = 'PROXY TCP6 fc00:dead:beef:4dad::0:18 ::1 24 80\r\n';

/** Resolves, with `host` added, once the server listens. */
async function startServer(workspace, command) {
  const server = workspace.start(command);
  const [, host] = await server.says(/listening on http:\/\/(\S+) /);
  return { ...server, host };
}

/** The whole response, as tor would ask for it. */
function askAsTor(host, path, first) {
  const socket = connect(Number(host.split(':')[1]), '127.0.0.1');
  socket.write(`${first}GET ${path} HTTP/1.1\r\nHost: ${host}\r\nConnection: close\r\n\r\n`);
  return textOf(socket);
}

async function tryServer(workspace, command) {
  const { host, stop } = await startServer(workspace, command);
  const first = command.includes('--proxy-protocol') ? PROXY_LINE : '';
  if (command.startsWith('postern directory')) {
    expect(await askAsTor(host, DIRECTORY_ROUTES.layout, first)).toMatch(/^HTTP\/1\.1 200 /);
  } else if (command.includes('--upstream')) {
    expect(await askAsTor(host, '/', first)).toContain(GREETING);
  } else {
    expect(await askAsTor(host, ROUTES.work, first)).toContain('"price"');
  }
  expect(await stop()).toBe(0);
}

/** The first command on the block's page that matches. */
function commandBeside({ page }, pattern) {
  return blocksOf(page)
    .flatMap(commandsOf)
    .find((command) => pattern.test(command));
}

const labelsOf = (report) => report.match(/^\S.*?(?= {2})/gm);
const verdictsOf = (report) => report.match(/^\w+ +\w+/gm);
const withoutComments = (torrc) => torrc.replace(/^#.*\n/gm, '');

/** A running gate, with the settings file and the torrc that `postern check` is to read. */
async function startCheckedGate(workspace) {
  const settings = `upstream = "http://127.0.0.1:3000"
    listen = "127.0.0.1:8080"
    data = "/var/lib/postern"
    proxy-protocol = true`;
  await workspace.write('/etc/postern.toml', workspace.localize(settings));
  const [torrc] = await Promise.all([
    workspace.run('postern torrc --config /etc/postern.toml --onion-keys /var/lib/tor/site'),
    startServer(workspace, 'postern gate --config /etc/postern.toml'),
  ]);
  await workspace.write('/etc/tor/torrc', torrc);
}

/** Redis as its page sets it up: with those settings, that user, and TLS. */
async function startDocumentedRedis(workspace) {
  const page = 'docs/reference/redis.md';
  await workspace.run(`openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout /etc/key \
    -addext subjectAltName=IP:127.0.0.1 -out /etc/certificate`);
  const { text } = blocksOf(page).find((block) => /^appendonly /m.test(block.text));
  const port = await reservePort();
  const redis = await startRedis({
    // Unsafe, unless the page's lines say otherwise.
    ...{ appendonly: 'no', appendfsync: 'no' },
    ...Object.fromEntries(text.match(/.+/g).map((line) => line.split(' '))),
    'tls-port': port,
    'tls-key-file': workspace.localize('/etc/key'),
    'tls-cert-file': workspace.localize('/etc/certificate'),
    'tls-auth-clients': 'no',
  });
  workspace.keep(redis.close);
  const client = new Redis(redis.url);
  workspace.keep(() => client.disconnect());
  await client.call(.../`(ACL SETUSER [^`]+)`/.exec(proseOf(page))[1].split(' '));
  workspace.places['10.0.0.2'] = `127.0.0.1:${port}`;
  return { client, url: redis.url };
}

export const COMMANDS = [
  {
    is: /examples\/page-site/,
    // e2e/package puts each page behind these rules, in a browser.
    async run(workspace, block) {
      const [copy, serve, guard] = commandsOf(block);
      await workspace.run(`${copy} && cp -r node_modules/postern/examples/plain-page/. .`);
      await workspace.run(/`(cp -r \S+\/browser postern)`/.exec(proseOf(block.page))[1]);
      const site = workspace.start(`${serve.replace(/ &$/, '')} 0`);
      [, workspace.places['127.0.0.1:3000']] = await site.says(/listening on http:\/\/(\S+)\n/);
      const settings = 'page-site/gate.toml';
      await workspace.write(settings, workspace.localize(await workspace.read(settings)));
      const { host } = await startServer(workspace, `${guard.replace(/^npx /, '')} --price 1`);

      const statusOf = async (path) => (await askAsTor(host, path, '')).split(' ')[1];
      const paths = ['/app/', '/app/postern/postern.js', '/api/news'];
      const statuses = await Promise.all(paths.map(statusOf));
      expect(statuses.map((status) => status === '200')).toEqual([true, true, false]);
      const { headers } = await fetch(`http://${host}/app/`);
      const policy = `Content-Security-Policy: ${headers.get('content-security-policy')}\n`;
      expect(blocksOf(block.page).map(({ text }) => text)).toContain(policy);
      const response = await new Postern({ origin: `http://${host}` }).fetch('/api/news');
      expect(await response.text()).toBe('All is quiet.');
    },
  },
  {
    is: /^postern gate --config examples\//,
    // e2e/apps puts each of these files in front of its application.
    async run(workspace, block) {
      const files = proseOf(block.page).match(/examples\/\w+\.toml/g);
      const shipped = await workspace.run('cd node_modules/postern; ls examples/*.toml');
      expect(files.toSorted()).toEqual(shipped.match(/.+/g));
      for (const file of files) {
        await workspace.write(file, workspace.localize(readSource(file)));
        const command = commandsOf(block)[0].replace(/examples\/\S+/, file);
        const gate = await startServer(workspace, command.replace('ADDRESS.onion', ONION));
        expect(await gate.stop()).toBe(0);
      }
    },
  },
  {
    is: /^postern gate --config \S+\npostern torrc /,
    // The whole task: the page's settings, these commands, and then the page's check.
    async run(workspace, block) {
      const { text } = blocksOf(block.page).find(({ language }) => language === 'toml');
      workspace.places['ADDRESS.onion'] = workspace.own.address;
      await workspace.write('/etc/postern.toml', workspace.localize(text));
      await workspace.write('/var/lib/tor/site/hostname', `${workspace.own.address}\n`);
      const [gate, torrc] = commandsOf(block);
      await startServer(workspace, gate);
      await workspace.write('/etc/tor/torrc', await workspace.run(torrc));
      expect(await workspace.run(commandBeside(block, /^postern check /))).toMatch(/^(ok .*\n)+$/);
      const curl = 'curl -s --noproxy "*" --haproxy-protocol -H "Host: ADDRESS.onion"';
      expect(await workspace.run(`${curl} http://127.0.0.1:8080/`)).toBe(GREETING);
    },
  },
  {
    is: /^postern status .*\npostern check /,
    async run(workspace, block) {
      await startCheckedGate(workspace);
      const [status, check] = commandsOf(block);
      expect(await workspace.run(status)).toMatch(/\bcalm\b/i);
      expect(await workspace.run(check)).toMatch(/^(ok .*\n)+$/);
    },
  },
  {
    is: /^KEY=\$\(postern access add laptop /,
    async run(workspace, { text }) {
      await startServer(workspace, GATE);
      expect(await workspace.run(`${text}echo "$KEY"`)).toMatch(/^postern-[a-z2-7]{32}\n$/);
    },
  },
  {
    is: /^postern access add /,
    async run(workspace, block) {
      await startServer(workspace, GATE);
      const [add, list, revoke] = commandsOf(block);
      const name = new RegExp(`^${add.split(' ')[3]}\\b`, 'm');
      await workspace.run(add);
      expect(await workspace.run(list)).toMatch(name);
      await workspace.run(revoke);
      expect(await workspace.run(list)).not.toMatch(name);
    },
  },
  {
    is: /^npm start\b/,
    // `npm start` builds and then becomes `postern demo`. Building would rewrite what other tests run.
    async run(workspace, block) {
      expect(commandsOf(block), 'the second is running now').toEqual(['npm start', 'npm test']);
      const demo = workspace.start('postern demo --listen 127.0.0.1:0 --price 1');
      const [, suggested] = await demo.says(/npx (postern fetch \S+)\n/);
      expect(await workspace.run(suggested)).toContain('</html>');
    },
  },
  {
    is: /^postern gate .*--store rediss:/s,
    async run(workspace, block) {
      const { client } = await startDocumentedRedis(workspace);
      const trusting = 'env NODE_EXTRA_CA_CERTS=/etc/certificate POSTERN_PRICE=1';
      const { host } = await startServer(workspace, `${trusting} ${commandsOf(block)[0]}`);
      expect(await new Postern({ origin: `http://${host}` }).stock(1)).toBe(1);
      expect(await client.keys('postern:*')).not.toEqual([]);
    },
  },
  {
    is: /^postern gate .*--listen-tls /s,
    async run(workspace, block) {
      await workspace.write('/etc/postern/key.pem', '');
      await workspace.run(`openssl req -x509 -newkey ed25519 -nodes -subj /CN=test \
        -keyout /etc/postern/key.pem -out /etc/postern/cert.pem`);
      await startServer(workspace, commandsOf(block)[0]);
      const curl = 'curl -sk --noproxy "*" --haproxy-protocol https://127.0.0.1:8443/';
      expect(await workspace.run(curl)).toBe(GREETING);
    },
  },
  {
    is: /^appendonly /,
    async run(workspace) {
      const { url } = await startDocumentedRedis(workspace);
      const gate = await startServer(workspace, `${GATE} --store ${url} --price 1`);
      await new Postern({ origin: `http://${gate.host}` }).stock(1);
      await gate.stop();
      expect(gate.output(), 'no warning').toMatch(/^postern: gate listening .*\n$/);
    },
  },
  {
    is: /^--publish-to /,
    async run(workspace, block) {
      await startServer(workspace, `${GATE} ${commandsOf(block)[0]}`);
      await expect
        .poll(async () => (await workspace.fixtures.find(workspace.own.address)).tokenKeys)
        .toBeTruthy();
    },
  },
  {
    is: /^postern (keys|status|mode) /,
    async run(workspace, block) {
      await startServer(workspace, `${GATE} --admin 127.0.0.1:0`);
      for (const command of commandsOf(block)) expect(await workspace.run(command)).not.toBe('');
    },
  },
  {
    is: /^postern publish /,
    async run(workspace, { text }) {
      await workspace.run(text);
      expect((await workspace.fixtures.find(workspace.own.address)).descriptor.text).toBe(
        workspace.own.text,
      );
    },
  },
  {
    is: /^postern lookup /,
    run: async (workspace, { text }) =>
      expect(await workspace.run(text)).toMatch(/^Published +yes$/m),
  },
  {
    is: /^Address +\w+\.onion\n/,
    async run(workspace, block) {
      const report = await workspace.run(commandBeside(block, /^postern lookup /));
      expect(labelsOf(report)).toEqual(labelsOf(block.text));
    },
  },
  {
    is: /^# One address/,
    async run(workspace, block) {
      await workspace.write('listed', workspace.localize(block.text));
      await tryServer(workspace, `${commandBeside(block, /^postern directory /)} --mirror listed`);
    },
  },
  {
    is: /^postern certify /,
    async run(workspace, { text }) {
      await workspace.run(text);
      const signers = await workspace.read(/--out (\S+)/.exec(text)[1]);
      expect(JSON.parse(signers).address).toBe(workspace.own.address);
    },
  },
  {
    is: /\$\(postern pass /,
    async run(workspace, { text }) {
      expect(await workspace.run(text)).toBe(GREETING);
      expect(await workspace.read('repo/greeting')).toBe(GREETING);
    },
  },
  {
    is: /^postern check /,
    async run(workspace, { text }) {
      await startCheckedGate(workspace);
      expect(await workspace.run(text)).toMatch(/^(ok .*\n)+$/);
    },
  },
  {
    is: /^ok +settings /,
    async run(workspace, block) {
      await startCheckedGate(workspace);
      await workspace.run('chmod 644 /var/lib/postern/secret');
      const report = await workspace.run(
        `${commandBeside(block, /^postern check /)} || test $? = 1`,
      );
      expect(verdictsOf(report)).toEqual(verdictsOf(block.text));
    },
  },
  {
    is: /^ControlPort /,
    async run(workspace, block) {
      const printed = await workspace.run(commandBeside(block, /^postern torrc /));
      expect(withoutComments(printed)).toBe(workspace.localize(withoutComments(block.text)));
    },
  },
  {
    is: /^scrape_configs:/,
    // Prometheus is not among the test programs, so this makes the request that it would.
    async run(workspace, block) {
      await startServer(workspace, commandBeside(block, /--admin /));
      const [, file] = /credentials_file: ([^\s}]+)/.exec(block.text);
      const [, target] = /targets: \["(.+?)"\]/.exec(block.text);
      await workspace.write(file, await workspace.read('/var/lib/postern/metrics-secret'));
      const headers = { authorization: `Bearer ${(await workspace.read(file)).trim()}` };
      const metrics = await fetch(workspace.localize(`http://${target}/metrics`), { headers });
      expect(await metrics.text()).toMatch(/^postern_engaged 0$/m);
    },
  },
  {
    language: 'toml',
    async run(workspace, { text }) {
      workspace.places['ADDRESS.onion'] = workspace.own.address;
      await workspace.write('/etc/postern.toml', workspace.localize(text));
      // A tor of its own would join the public network, so a port takes its place.
      const command = 'postern gate --config /etc/postern.toml --listen 8080';
      const gate = await startServer(workspace, `env POSTERN_ONION=false ${command}`);
      expect(await gate.stop()).toBe(0);
    },
  },
  {
    is: /^postern (gate|directory|torrc) /,
    async run(workspace, block) {
      for (const command of commandsOf(block)) {
        expect(command, 'a tor would join the public network').not.toMatch(/--onion( |$)/);
        if (/^postern (gate|directory) /.test(command)) await tryServer(workspace, command);
        else expect(await workspace.run(command)).not.toBe('');
      }
    },
  },
];
