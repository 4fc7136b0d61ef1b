// The manual's set-ups, each in the packaged unit under systemd.

import { execFileSync } from 'node:child_process';
import { expect } from '@playwright/test';
import { installedPackage } from '../../dist/e2e/support/installed.js';
import { blocksOf } from '../../dist/e2e/support/manual.js';
import { addressIn, nginxServer, test } from './fixtures.js';
import { GATED } from './visitor.js';

const [SOCKET_FOLDER, LENT_KEY, FENCE] = blocksOf('docs/reference/setup.md').map((it) => it.text);
/** Other hosts, as far as systemd's filter can tell. They are on this network's loopback device. */
const [SITE_HOST, STORE_HOST] = ['192.0.2.10', '192.0.2.11'];

const logOf = (machine, unit) => machine.run(`journalctl --output=cat --unit=${unit}`);
const logSays = (machine, unit, text) => expect.poll(() => logOf(machine, unit)).toMatch(text);

test('shared sockets, an outside secret, TLS files, the control port and publishing', async ({
  boot,
  network,
}) => {
  const machine = await boot({
    torrc: `HiddenServiceDir /var/lib/tor/site
      HiddenServicePort 80 unix:/run/postern/gate
      HiddenServicePort 443 127.0.0.1:8443
      HiddenServiceExportCircuitID haproxy\n`,
    async prepare(machine) {
      await machine.write('/etc/tmpfiles.d/forum.conf', 'd /run/forum 750 root www-data\n');
      await machine.write('/etc/nginx/conf.d/forum.conf', nginxServer('unix:/run/forum/http'));
    },
  });
  const onion = await addressIn(machine);
  await machine.write('/etc/tmpfiles.d/postern.conf', SOCKET_FOLDER);
  await machine.write('/etc/systemd/system/postern.service.d/override.conf', LENT_KEY + FENCE);
  await machine.write(
    '/etc/postern.toml',
    `upstream = "unix:/run/forum/http"
    listen = "unix:/run/postern/gate"
    listen-tls = "127.0.0.1:8443"
    tls-cert = "/etc/postern/cert.pem"
    tls-key = "/etc/postern/key.pem"
    secret-file = "/etc/postern/secret"
    data = "/var/lib/postern"
    proxy-protocol = true
    tor-control = "unix:/run/tor/control"
    publish-to = ["http://127.0.0.1:8090"]
    socks = "127.0.0.1:9050"`,
  );
  await machine.run(`install -d -g postern -m 770 /etc/postern; cd /etc/postern
    openssl req -x509 -newkey ed25519 -nodes -subj /CN=site -out cert.pem -keyout key.pem
    chown root:postern key.pem; chmod 640 key.pem
    usermod -aG www-data,debian-tor postern
    systemd-tmpfiles --create postern.conf
    systemd-run postern directory --listen 127.0.0.1:8090 --data /srv/directory
    systemctl daemon-reload; systemctl start postern`);
  await logSays(machine, 'postern', /gate listening/);
  expect(await network.visit(onion)).toEqual(GATED);
  expect(await network.visit(onion, { port: 443 })).toEqual(GATED);
  await expect(async () => {
    const found = await machine.run(`postern lookup --directory http://127.0.0.1:8090 ${onion}`);
    expect(found).toMatch(/^Published +yes$.*^Token keys .* work,/ms);
  }).toPass({ timeout: 150_000, intervals: [5000] });
  await machine.run('postern restart --config /etc/postern.toml');
  expect(await network.visit(onion)).toEqual(GATED);
  expect(await logOf(machine, 'postern')).not.toMatch(/EACCES|EROFS|EPERM/);
});

test('a tor of its own with a log, and a site and Redis on other hosts', async ({
  boot,
  network,
}) => {
  for (const host of [SITE_HOST, STORE_HOST])
    execFileSync('ip', ['address', 'replace', host, 'dev', 'lo']);
  const machine = await boot({
    torrc: `HiddenServiceDir /var/lib/tor/site\nHiddenServicePort 80 ${SITE_HOST}\n`,
    prepare: (it) => it.write('/etc/nginx/conf.d/far.conf', nginxServer(`${SITE_HOST}:80`)),
  });
  await machine.run(`systemd-run redis-server --bind ${STORE_HOST} --port 6380 --dir /srv \
    --requirepass word --appendonly yes --appendfsync always`);
  const store = `POSTERN_STORE=redis://:word@${STORE_HOST}:6380\n`;
  await machine.write('/etc/postern/own.env', store);
  await machine.write(
    '/etc/postern/own.torrc',
    `${network.torrc}Log notice file /var/log/postern-own/tor.log\n`,
  );
  await machine.write(
    '/etc/postern/own.toml',
    `upstream = "http://${SITE_HOST}"
    data = "/var/lib/postern-own"
    secret-file = "/srv/secret"
    onion = true
    torrc-extra = "own.torrc"`,
  );
  await machine.run(`openssl rand -hex 32 >/srv/secret; chown root:postern /srv/secret
    chmod 640 /srv/secret; chmod 600 /etc/postern/own.env; systemctl start postern@own`);
  const own = await addressIn(machine, '/var/lib/postern-own/onion');
  expect(await network.visit(own)).toEqual(GATED);
  expect(await machine.read('/var/log/postern-own/tor.log')).toContain('Bootstrapped 100%');

  await test.step("setup's gate reaches its site, and no other host", async () => {
    await machine.run('postern setup --yes; systemctl stop postern@own');
    expect(await network.visit(await addressIn(machine))).toEqual(GATED);
    const asGate = (url) =>
      machine.try(`echo $$ >/sys/fs/cgroup/system.slice/postern.service/cgroup.procs 2>/dev/null
        curl --silent --max-time 3 ${url}`);
    expect((await asGate(`http://${SITE_HOST}/`)).status).toBe(0);
    const TIMED_OUT = 28;
    expect((await asGate(`http://${STORE_HOST}/`)).status).toBe(TIMED_OUT);
  });
});

test("a dynamic user's data opens after the upgrade step", async ({ boot }) => {
  const { folder } = await installedPackage();
  const shared = {
    '/opt/node_modules': `${folder}/node_modules`,
    '/usr/bin/node': process.execPath,
  };
  const machine = await boot({ install: false, shared });
  const unit = '/opt/node_modules/postern/examples/postern.service';
  await machine.write(
    '/etc/postern.toml',
    'upstream = "http://127.0.0.1"\nlisten = "8080"\ndata = "/var/lib/postern"',
  );
  await machine.run(`ln -s /opt/node_modules/.bin/postern /usr/bin
    sed '/^Logs/d; /^User=/a DynamicUser=yes' ${unit} >/etc/systemd/system/postern.service
    systemctl start postern`);
  const keys = () => machine.run('postern keys list --data /var/lib/postern');
  await expect(keys).toPass();
  const before = await keys();
  expect(await machine.run('readlink /var/lib/postern')).toContain('private');

  await machine.run(`systemctl stop postern
    eval "$(grep -o 'useradd .*' ${unit})"
    cp ${unit} /etc/systemd/system; systemctl daemon-reload; systemctl start postern`);
  await expect(keys).toPass();
  expect(await keys()).toBe(before);
  expect(await machine.run('stat -c "%F %U" /var/lib/postern{,/secret}')).toBe(
    'directory postern\nregular file postern\n',
  );
});
