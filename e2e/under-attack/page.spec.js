// Follows docs/under-attack.md block by block, on a copy of this system with real tor and nginx.
// Here Postern comes from npm's tarball, and there is no systemd. e2e/debian has the package and the units.

import { dirname } from 'node:path';
import { expect, test } from '@playwright/test';
import { installedPackage } from '../../dist/e2e/support/installed.js';
import { blocksOf, commandsOf } from '../../dist/e2e/support/manual.js';
import { reservePort } from '../../dist/e2e/support/ports.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { differences, Machine, obstacleToMachines } from '../debian/machine.js';
import { FRONT_PAGE, GATED, joinNetwork, STRAIGHT } from '../debian/visitor.js';

skipWithout(test, 'tor', 'nginx');
test.skip(obstacleToMachines() !== undefined, `setup needs a host, and ${obstacleToMachines()}`);

let machine;
let network;

test.beforeAll(async () => {
  const [joined, { folder }] = await Promise.all([joinNetwork(), installedPackage()]);
  network = joined;
  const shared = {
    '/opt/node': dirname(dirname(process.execPath)),
    '/opt/postern/node_modules': `${folder}/node_modules`,
  };
  machine = await Machine.boot('/', { shared });
  const [site, ssh] = [await reservePort(), await reservePort()];
  await machine.write(
    '/etc/nginx/nginx.conf',
    `pid /run/nginx.pid; events {} http { access_log off; keepalive_timeout 1h; default_type text/html;
      server { listen 127.0.0.1:${site}; return 200 "${FRONT_PAGE}"; }
      server { listen 127.0.0.1:${ssh}; return 200 "${FRONT_PAGE}"; } }`,
  );
  // With neither a SOCKS port nor a control port, setup has the most to do.
  await machine.write(
    '/etc/tor/defaults',
    `${network.torrc}DataDirectory /var/lib/tor\nUser nobody\nRunAsDaemon 1\nSocksPort 0\n`,
  );
  await machine.write(
    '/etc/tor/torrc',
    `HiddenServiceDir /var/lib/tor/site\r\nHiddenServicePort 22 ${ssh}\r\nHiddenServicePort 80 ${site}`,
  );
  await machine.run(`rm -rf /var/lib/{tor,postern*} /etc/postern*
    install -d -o nobody -m 700 /var/lib/tor
    chmod 755 /etc/tor; chmod 644 /etc/tor/{defaults,torrc}
    ln -sf /opt/node/bin/node /opt/postern/node_modules/.bin/postern /usr/local/bin
    nginx </dev/null >/dev/null 2>&1
    tor --defaults-torrc /etc/tor/defaults -f /etc/tor/torrc </dev/null >/dev/null`);
});

test.afterAll(() => Promise.all([machine?.close(), network?.stop()]));

test('the site answers at one address before the gate, through it, and after --undo', async () => {
  const blocks = blocksOf('docs/under-attack.md').map(commandsOf);
  /** At a terminal, with yes for an answer. */
  const follow = (commands = blocks.shift()) =>
    machine.run(`script -qec '${commands.join(' && ')}' /dev/null`, 'y\n');
  const files = () => machine.tree('/etc/tor /etc/systemd');

  await expect(() => machine.read('/var/lib/tor/site/hostname')).toPass();
  const onion = (await machine.read('/var/lib/tor/site/hostname')).trim();
  expect(await network.visit(onion)).toEqual(STRAIGHT);
  const [lingering, before] = [await network.linger(onion), await files()];

  await test.step('with nobody to ask, it only shows the plan', async () => {
    const { status, stdout } = await machine.try('postern setup');
    expect([status, stdout]).toEqual([2, expect.stringContaining('+ HiddenServicePort 80 ')]);
    expect(differences(before, await files())).toEqual([]);
  });

  await test.step('protect the site', async () => {
    const [install, ...commands] = blocks.shift();
    expect(install).toBe('apt install ./postern*.deb');
    expect(lingering.destroyed).toBe(false);
    expect(await follow(commands)).toMatch(/A visit through Tor reached it.*at boot/s);
    await expect.poll(() => lingering.destroyed, 'no connection bypasses the gate').toBe(true);
    expect(await network.visit(onion)).toEqual(GATED);
    expect(await network.visit(onion, { port: 22 }), 'gets no PROXY line').toEqual(STRAIGHT);
    expect(await follow(commands)).toContain('already behind the gate');
  });

  await test.step('watch it, and challenge everybody', async () => {
    expect(await follow()).toContain('auto');
    await follow();
    expect(await network.visit(onion)).toMatchObject({ status: 401, isGated: true });
  });

  await test.step('when it is over', async () => {
    await follow();
    expect(await network.visit(onion, { name: 'calm' })).toEqual(GATED);
  });

  await test.step('take it out', async () => {
    await follow();
    expect(await network.visit(onion, { name: 'after' })).toEqual(STRAIGHT);
    expect(differences(before, await files())).toEqual([]);
    expect(await machine.run('echo /etc/postern* /var/lib/postern*')).toBe(
      '/etc/postern* /var/lib/postern\n',
    );
  });

  expect(blocks, 'blocks that were not followed').toEqual([]);
});
