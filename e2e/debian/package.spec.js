// From a Debian host with no Node and no network to a protected onion, and back.

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { buffer, text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from '@playwright/test';
import { installedPackage } from '../../dist/e2e/support/installed.js';
import { addressIn, settingsOf, test } from './fixtures.js';
import { differences } from './machine.js';
import { FRONT_PAGE, GATED, get, STRAIGHT } from './visitor.js';

/** What tor, nginx, apt and systemd write as they run, and the backups that useradd makes. */
const NOT_OURS = [
  ...['/var/lib/tor', '/var/lib/dpkg', '/var/lib/apt', '/var/cache', '/tmp', '/var/tmp'],
  ...['apt', 'dpkg.log', 'journal', 'nginx', 'redis'].map((name) => `/var/log/${name}`),
  ...['/var/lib/systemd/timers', '/var/log/wtmp', '/var/log/lastlog', '/var/log/faillog'],
  ...['passwd', 'shadow', 'group', 'gshadow'].map((name) => `/etc/${name}-`),
];
const isData = (line) => /^\+ \/var\/lib\/postern[ /]/.test(line);

for (const systemd of [true, false]) {
  test(`two commands protect the site, and two leave only the data, ${systemd ? 'under' : 'without'} systemd`, async ({
    boot,
    network,
  }) => {
    const machine = await boot({ systemd, install: false });
    const onion = await addressIn(machine);
    expect(await network.visit(onion)).toEqual(STRAIGHT);
    expect((await machine.try('command -v node')).status).toBe(1);
    const before = await machine.tree('/', ...NOT_OURS);
    const lingering = await network.linger(onion);

    await machine.run('apt install --yes ./postern*.deb');
    const said = await machine.run('postern setup --yes');
    expect(said).toContain(
      `http://${onion} is now behind the gate. A visit through Tor reached it`,
    );
    expect(said.includes('nothing will start the gate at boot')).toBe(!systemd);
    expect(await network.visit(onion)).toEqual(GATED);
    await expect.poll(() => lingering.destroyed).toBe(true);
    expect(await machine.run('ps -o user= -p "$(pgrep -f "gate [-]-config")"')).toBe('postern\n');
    const findings = await machine.run(
      'postern check --config /etc/postern.toml --torrc /etc/tor/torrc',
    );
    expect(findings).toMatch(/^ok +torrc .* with the PROXY line on both sides/m);

    await test.step('a second run changes nothing', async () => {
      const once = await settingsOf(machine);
      expect(await machine.run('postern setup --yes')).toContain('already behind the gate');
      expect(differences(once, await settingsOf(machine))).toEqual([]);
    });

    await test.step('after a boot', async () => {
      await machine.powerOff();
      await machine.powerOn({ systemd });
      if (!systemd) {
        await machine.run('(service nginx start && service tor start) >/dev/null 2>&1');
        expect(await machine.run('postern setup --yes')).toContain('It is running again');
      }
      expect(await network.visit(onion, { name: 'after a boot' })).toEqual(GATED);
    });

    await machine.run('postern setup --undo');
    expect(await network.visit(onion, { name: 'undone' })).toEqual(STRAIGHT);
    await machine.run('apt purge --yes postern');
    const left = differences(before, await machine.tree('/', ...NOT_OURS));
    expect(left.filter((line) => !isData(line))).toEqual([]);
    expect(left.join('\n')).toContain('/var/lib/postern/secret');
  });
}

test('an upgrade, a restart and a crash refuse nobody', async ({ boot, network }) => {
  const file = randomBytes(3_000_000);
  const machine = await boot({
    async prepare(machine) {
      await machine.write('/var/www/html/file', file);
      await machine.write('/etc/nginx/conf.d/slow.conf', 'limit_rate 200k;');
    },
  });
  const onion = await addressIn(machine);
  await machine.run('postern setup --yes');
  await machine.run(`dpkg-deb --raw-extract postern.deb next
    sed -i '/^Version:/s/$/+next/' next/DEBIAN/control
    dpkg-deb -Znone --build next next.deb`);
  const [, port] = /^listen = ".*:(\d+)"/m.exec(await machine.read('/etc/postern.toml'));
  const gates = () => machine.run('pgrep -f "gate [-]-config"');

  /** Tor's side of the port, where a refusal shows as one. */
  async function asTor() {
    const socket = connect(Number(port), '127.0.0.1');
    await once(socket, 'connect');
    socket.write('PROXY UNKNOWN\r\n');
    return socket;
  }
  const throughTor = () => network.dial(onion);

  async function underTraffic(action) {
    const answers = [];
    let isDone = false;
    const ask = async (open) => text(await get(await open(), onion)).catch(String);
    const asking = [asTor, throughTor].map(async (open) => {
      for (; !isDone; await sleep(50)) answers.push(await ask(open).catch(String));
    });
    await sleep(500);
    await action().finally(() => {
      isDone = true;
    });
    await Promise.all(asking);
    expect(answers.length).toBeGreaterThan(10);
    expect(answers.filter((answer) => answer !== FRONT_PAGE)).toEqual([]);
  }

  for (const command of ['apt install --yes ./next.deb', 'systemctl restart postern']) {
    await test.step(command, async () => {
      const old = await gates();
      const response = await get(await throughTor(), onion, '/file');
      const download = buffer(response);
      await underTraffic(async () => {
        expect(response.complete, 'the download is still open').toBe(false);
        await machine.run(command);
        expect((await download).equals(file)).toBe(true);
      });
      expect(await gates()).not.toBe(old);
    });
  }
  expect(await machine.run('dpkg-query --show postern')).toContain('+next');

  await machine.run('postern mode siege; systemctl kill --signal=KILL postern');
  expect((await get(await asTor(), onion)).statusCode).toBe(401);
});

test('from npm, it makes the user and the units', async ({ boot, network }) => {
  const { folder } = await installedPackage();
  const shared = {
    '/home/op/node_modules': `${folder}/node_modules`,
    '/opt/my node': process.execPath,
    '/root/node': process.execPath,
  };
  const machine = await boot({ install: false, shared });
  const main = '/home/op/node_modules/postern/dist/service-node/cli/main.js';
  const postern = `'/opt/my node' ${main}`;
  const onion = await addressIn(machine);
  const before = await machine.tree('/etc/tor /etc/systemd');
  const { stdout } = await machine.try(`/root/node ${main} setup --yes`);
  expect(stdout).toContain('/root is closed to the user postern');
  expect(await machine.run(`${postern} setup --yes`)).toContain('Make the system user postern');
  expect(await network.visit(onion)).toEqual(GATED);
  expect(await machine.run('systemctl is-enabled postern postern.socket')).toBe(
    'enabled\nenabled\n',
  );
  await machine.run(`${postern} setup --undo --yes`);
  expect(differences(before, await machine.tree('/etc/tor /etc/systemd'))).toEqual([]);
  expect(await network.visit(onion)).toEqual(STRAIGHT);
});
