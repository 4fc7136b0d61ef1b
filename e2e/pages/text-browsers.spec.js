// Real text browsers, each in a terminal of its own, with a visitor who only follows the first link.

import { spawn } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from '@playwright/test';
import { startGuardedSite } from '../../dist/e2e/support/guarded-site.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { closeAfterEach, closingLater, plainPages } from '../challenged-browser.js';

skipWithout(test, 'w3m', 'lynx', 'links');
closeAfterEach();

const TARGET = '/a;b?c=%2F&d';
const BROWSERS = [
  ['w3m -cookie', '\t\r'],
  ['lynx -accept_all_cookies -nopause', '\r'],
  ['links', '\r', '&'],
];

async function followLinks([command, keys, suffix = '']) {
  const site = closingLater(await startGuardedSite({ site: plainPages() }));
  const home = await mkdtemp(join(tmpdir(), 'postern-text-'));
  const line = `stty rows 40 cols 120; exec ${command} 'http://127.0.0.1:${site.port}${TARGET}'`;
  const env = { PATH: process.env.PATH, HOME: home, TERM: 'vt100', LANG: 'C.UTF-8' };
  const browser = spawn('script', ['-qc', line, '/dev/null'], { env });
  closingLater({ close: () => rm(home, { recursive: true, maxRetries: 5 }) });
  closingLater({ close: () => browser.kill('SIGKILL') });
  let screen = '';
  browser.stdout.on('data', (text) => {
    screen += text;
  });
  await expect.poll(() => screen, command).toMatch(/Expected.*wait/s);
  const press = () => {
    if (site.atSite.length === 0) browser.stdin.write(keys);
    return site.atSite.length;
  };
  await expect.poll(press, { intervals: [1500], message: command }).toBeGreaterThan(0);
  expect(site.atSite[0].url, command).toBe(TARGET + suffix);
  expect(site.atSite[0].headers.cookie ?? '', command).not.toContain('postern');
}

test('w3m, Lynx and Links wait their turn by plain links', async () => {
  await Promise.all(BROWSERS.map(followLinks));
});
