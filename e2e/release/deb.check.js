// The package's contents. e2e/debian installs it, under systemd.

import { expect } from '@playwright/test';
import { admitsVisitor, expectAddon, releaseFile, test } from './fixtures.js';

const DEB = releaseFile('deb');

test('lintian finds no error and no warning, and needs every override', async ({ shell }) => {
  const report = await shell.run(`lintian --fail-on error,warning --display-info ${DEB}`);
  expect(report).not.toMatch(/^[EW]: |unused-override/m);
});

test('it pulls in neither tor nor Node, and has every unit', async ({ shell }) => {
  const relations = await shell.run(
    `dpkg-deb --field ${DEB} Pre-Depends Depends Recommends Suggests`,
  );
  expect(relations).toMatch(/^Depends: libc6 \(>= 2\.3[0-6]\), passwd\n$/);
  await shell.run(`dpkg-deb --extract ${DEB} root`);
  const units = await shell.run('ls root/usr/lib/systemd/system');
  expect(units).toContain('postern.service');
  expect(units).toBe(
    await shell.run('cd root/usr/share/doc/postern/examples; ls postern*.service'),
  );
});

// An upgrade replaces the files before it restarts the gate, and the old gate may drain for an hour.
test('a running gate needs none of its files', async ({ shell }) => {
  await shell.run(`dpkg-deb --extract ${DEB} old; cp -al old new`);
  await admitsVisitor(shell, 'old/usr/bin/postern', {
    flags: '--data data --admin 127.0.0.1:0',
    async meanwhile(gate) {
      const [, admin] = await gate.says(/admin.* (http:\/\/[\d.:]+)/);
      await expectAddon(shell, 'old/usr/bin/postern');
      await shell.run('rm -r old');
      process.kill(gate.pid, 'SIGHUP');
      await gate.says(/reload|settings/);
      for (const language of ['en', 'fa', 'ru']) {
        const headers = `-H 'Accept: text/html' -H 'Accept-Language: ${language}'`;
        const page = await shell.run(`curl --silent ${headers} ${gate.origin}`);
        expect(page).toContain(`lang="${language}"`);
        const [script] = /\/[\w./-]+\.js\b/.exec(page);
        expect((await fetch(new URL(script, gate.origin))).status).toBe(200);
      }
      expect((await fetch(admin)).status).toBe(200);
      const commands = ['status', 'keys rotate work', 'access add someone', 'mode siege'];
      for (const command of commands) await shell.run(`new/usr/bin/postern ${command} --data data`);
    },
  });
});
