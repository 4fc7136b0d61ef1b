// A fresh Debian with tor and nginx, and no Node. scripts/setup/debian-root.js makes it.

import { test as base, expect } from '@playwright/test';
import { Machine } from './machine.js';
import { FRONT_PAGE, joinNetwork } from './visitor.js';

const { POSTERN_TEST_DEBIAN_ROOT: ROOT, POSTERN_TEST_DEB: DEB } = process.env;

export const SERVICE = 'HiddenServiceDir /var/lib/tor/site\nHiddenServicePort 80 127.0.0.1:80\n';
export const TOR_DEFAULTS = '/usr/share/tor/tor-service-defaults-torrc';

export const nginxServer = (listen, more = '') => `server {
  listen ${listen}; keepalive_timeout 1h; root /var/www/html; ${more}
  location = / { default_type text/html; return 200 "${FRONT_PAGE}"; }
}\n`;

export const test = base.extend({
  network: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from here.
    async ({}, use) => {
      const network = await joinNetwork();
      await use(network);
      await network.stop();
    },
    { scope: 'worker', timeout: 240_000 },
  ],

  /** Boots a host. `prepare` gets it before any service has started. */
  async boot({ network }, use) {
    if (!ROOT || !DEB) throw new Error('run this with: npm run e2e -- debian');
    const machines = [];
    await use(async ({ torrc = SERVICE, systemd = true, shared, prepare, install = true } = {}) => {
      const machine = await Machine.boot(ROOT, { shared: { '/root/postern.deb': DEB, ...shared } });
      machines.push(machine);
      // Whatever a torrc says, and for every instance, tor knows only the private network.
      await machine.run(`tee -a ${TOR_DEFAULTS} ${TOR_DEFAULTS}-instances`, network.torrc);
      await machine.run('cat >>/etc/tor/torrc', torrc);
      await machine.write('/etc/nginx/sites-available/default', nginxServer('127.0.0.1:80'));
      await prepare?.(machine);
      if (systemd) {
        await machine.powerOff();
        await machine.powerOn({ systemd });
      } else {
        await machine.run('(service nginx start && service tor start) >/dev/null 2>&1');
      }
      if (install) await machine.run('apt install --yes ./postern*.deb');
      return machine;
    });
    for (const machine of machines) await machine.close();
  },
});

export async function addressIn(machine, keys = '/var/lib/tor/site') {
  await expect(() => machine.read(`${keys}/hostname`)).toPass({ timeout: 60_000 });
  return (await machine.read(`${keys}/hostname`)).trim();
}

/** All that setup may touch, but for the gates' data. */
export function settingsOf(machine) {
  return machine.tree('/etc /srv');
}
