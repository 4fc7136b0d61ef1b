// What the package does by itself as it is installed, upgraded and removed.

import { expect } from '@playwright/test';
import { addressIn, settingsOf, test } from './fixtures.js';
import { differences } from './machine.js';
import { GATED, STRAIGHT } from './visitor.js';

const UPGRADE = 'apt install --reinstall --yes ./postern.deb 2>&1';

const settings = (port, data) =>
  `upstream = "http://127.0.0.1:80"\nlisten = "127.0.0.1:${port}"\ndata = "${data}"\n`;

async function untilServing(machine, port) {
  await expect(() => machine.run(`curl --silent --fail 127.0.0.1:${port}`)).toPass();
}

/** Two gates, as an operator would set them up without `postern setup`. */
async function startByHand(machine) {
  await machine.write('/etc/postern.toml', settings(8080, '/var/lib/postern'));
  await machine.write('/etc/postern/my-blog.toml', settings(8081, '/var/lib/postern-my-blog'));
  await machine.run('systemctl enable --now postern postern@my-blog');
  for (const port of [8080, 8081]) await untilServing(machine, port);
}

test('it starts nothing, and removing it after setup leaves the site up', async ({
  boot,
  network,
}) => {
  const machine = await boot({ install: false });
  const onion = await addressIn(machine);
  const before = await machine.tree('/etc/tor /etc/systemd');
  await machine.run('apt install --yes ./postern.deb');
  expect((await machine.try('pgrep --uid postern')).status).toBe(1);
  expect(differences(before, await machine.tree('/etc/tor /etc/systemd'))).toEqual([]);

  await machine.run('postern setup --yes');
  expect(await network.visit(onion)).toEqual(GATED);
  await machine.run(
    `echo '# mine' | tee -a /etc/postern.toml /etc/systemd/system/postern.service.d/*`,
  );
  expect(await machine.run('apt remove --yes postern 2>&1')).toContain('undoing postern setup');
  expect(await network.visit(onion, { name: 'removed' })).toEqual(STRAIGHT);
  expect(await machine.read('/etc/postern.toml')).toContain('# mine');

  await machine.run('apt purge --yes postern');
  expect(differences(before, await machine.tree('/etc/tor /etc/systemd'))).toEqual([]);
  expect(await machine.run('find /etc /var -name "postern*" -not -path "/var/cache/*"')).toBe(
    '/var/lib/postern\n',
  );
});

test('gates that were set up by hand are upgraded, and keep the package from going', async ({
  boot,
}) => {
  const machine = await boot();
  await startByHand(machine);
  const mainProcesses = () => machine.run('systemctl show -p MainPID postern postern@my-blog');
  const started = await mainProcesses();

  await test.step('each hands over', async () => {
    expect((await machine.run(UPGRADE)).match(/^restarted: /gm)).toHaveLength(2);
    expect(await mainProcesses()).toBe(started);
  });

  await test.step('one whose settings are broken serves on', async () => {
    await machine.run('echo "mode = " >>/etc/postern.toml');
    expect(await machine.run(UPGRADE)).toContain('postern still runs the OLD version');
    await machine.run('curl --silent --fail 127.0.0.1:8080; sed -i \\$d /etc/postern.toml');
    expect(await mainProcesses()).toBe(started);
  });

  await test.step('one that does not answer is restarted', async () => {
    await machine.run('systemctl kill --signal=STOP postern@my-blog');
    expect(await machine.run(UPGRADE)).toContain('postern@my-blog does not answer');
    expect(await mainProcesses()).not.toBe(started);
    await untilServing(machine, 8081);
  });

  await test.step('removal is refused, and changes nothing', async () => {
    const before = await settingsOf(machine);
    const { status, stdout } = await machine.try('apt purge --yes postern 2>&1');
    expect([status, stdout]).toEqual([100, expect.stringContaining('a gate is running from it')]);
    expect(differences(before, await settingsOf(machine))).toEqual([]);
    await machine.run('curl --silent --fail 127.0.0.1:8080; postern status');
  });

  await machine.run('systemctl stop postern postern@my-blog');
  expect(await machine.run('apt purge --yes postern 2>&1')).toContain('that site is down');
  expect(await machine.run('find /etc /var/log -name "postern*" | sort')).toBe(
    '/etc/postern\n/etc/postern.toml\n',
  );
  expect(await machine.run('stat -c %U:%G /var/lib/postern{,-my-blog}/secret')).toBe(
    'root:root\nroot:root\n',
  );
  expect((await machine.try('getent passwd postern || getent group postern')).status).toBe(2);
});

test("it takes over from the first release's unit, whose user was dynamic", async ({ boot }) => {
  const machine = await boot({ install: false });
  await machine.write('/etc/postern.toml', settings(8080, '/var/lib/postern'));
  await machine.write(
    '/etc/systemd/system/postern.service',
    `[Service]
ExecStart=/opt/old/usr/bin/postern gate --config /etc/postern.toml
User=postern
DynamicUser=yes
StateDirectory=postern
StateDirectoryMode=0700
`,
  );
  await machine.run('dpkg-deb --extract postern.deb /opt/old; systemctl start postern');
  await untilServing(machine, 8080);
  const secret = await machine.read('/var/lib/private/postern/secret');

  const said = await machine.run('apt install --yes ./postern.deb 2>&1');
  expect(said).toContain("/etc/systemd/system/postern.service is used in place of this package's");
  await machine.run(`rm /etc/systemd/system/postern.service
    systemctl daemon-reload; systemctl restart postern`);
  await untilServing(machine, 8080);
  expect(await machine.read('/var/lib/postern/secret')).toBe(secret);
  expect(await machine.run('stat -c "%F %U" /var/lib/postern')).toBe('directory postern\n');
});
