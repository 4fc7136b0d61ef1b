// The admin listener's live page, and the demo's flood button on it.

import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from '@playwright/test';
import { screenshots } from '../dist/e2e/support/browser.js';
import { launchChromium } from '../dist/e2e/support/chromium.js';
import { startPostern } from '../dist/e2e/support/command.js';
import { reservePort } from '../dist/e2e/support/ports.js';
import { skipWithout } from '../dist/e2e/support/programs.js';

const PRINTED = /postern fetch (\S+)\n.*?(http:\S+)#([0-9a-f]{64})\n/s;

test('the live page shows a flood engage the gate while holders are served', async () => {
  skipWithout(test, 'chromium');
  const demo = await startPostern(['demo', '--listen', '127.0.0.1:0'], PRINTED);
  const [, site, liveUrl, secret] = demo.match;
  const { page, close } = await launchChromium();
  const impostor = createServer();
  try {
    const [sent, errors] = [[], []];
    page.on('request', (request) =>
      sent.push(`${request.url()} ${Object.values(request.headers())}`),
    );
    page.on('pageerror', (error) => errors.push(error.message));
    page.on('console', (message) => /Policy/.test(message.text()) && errors.push(message.text()));
    const button = (name) => page.getByRole('button', { name });
    const state = page.getByRole('status').getByRole('heading');

    await page.goto(liveUrl);
    await page.getByLabel('Admin secret').fill('0'.repeat(64));
    await button('Show the gate').click();
    await expect(page.getByRole('alert')).toHaveText("That is not this gate's admin secret.");

    await page.goto('about:blank');
    await page.goto(`${liveUrl}#${secret}`);
    await expect(state).toHaveText('Siege mode');
    expect(page.url()).toBe(liveUrl);
    await page.reload();
    await button('open').click();
    await expect(button('open')).toHaveAttribute('aria-pressed', 'true');
    expect((await fetch(site)).status).toBe(200);

    await button('Flood the sample site').click();
    await expect(button('auto')).toHaveAttribute('aria-pressed', 'true');
    const again = { method: 'POST', headers: { authorization: `Bearer ${secret}` } };
    expect((await fetch(`${liveUrl}page/flood`, again)).status).toBe(409);
    await expect(state).toHaveText('Engaged');
    await expect(page.getByRole('status')).toContainText(/Since [\d :-]+ UTC, because /);
    await expect(page.locator('#leading')).toContainText(/Newcomer's wait[\d.]+ s/);

    const holders = async () => {
      const text = await page.textContent('#demo-progress');
      const [, served, asked, late = 0] = /(\d+) times out of (\d+)(?:: (\d+) had no)?/.exec(text);
      return { served: Number(served), asked: Number(asked), late: Number(late) };
    };
    const { served: before } = await holders();
    await expect.poll(async () => (await holders()).served).toBeGreaterThan(before + 30);
    // None is refused. On a busy computer, one may be late as the flood begins.
    const { served, asked, late } = await holders();
    expect(served + late).toBe(asked);
    await expect(page.locator('#refused svg')).toHaveAccessibleName(/challenged [1-9]/);
    await expect(page.locator('#admitted svg')).toHaveAccessibleName(/member [1-9].* work [1-9]/);
    await screenshots(page, test.info().outputPath('flood'));

    expect(await demo.stop()).toBe(0);
    await expect(page.getByRole('alert')).toHaveText('The gate does not answer.');

    // Whoever takes the port is asked for a proof, and after a reload can read the tab's storage.
    const heard = [];
    impostor.on('request', (request, response) => {
      heard.push(request.headers.authorization);
      response.end(JSON.stringify({ run: 'a', ticket: '1-a', proof: '0'.repeat(64) }));
    });
    expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain(secret);
    impostor.listen(new URL(liveUrl).port, '127.0.0.1');
    await expect(page.getByLabel('Admin secret')).toBeVisible();
    expect(heard).toEqual([undefined]);
    expect(errors).toEqual([]);
    expect(sent.filter((line) => !line.startsWith(liveUrl) || line.includes(secret))).toEqual([]);
  } finally {
    await close();
    impostor.close();
    await demo.stop();
  }
});

test('the live page follows a site that is down, and a gate that hangs and restarts', async () => {
  skipWithout(test, 'chromium');
  const data = await mkdtemp(join(tmpdir(), 'postern-live-'));
  const [sitePort, admin] = [await reservePort(), `127.0.0.1:${await reservePort()}`];
  const places = ['--upstream', `http://127.0.0.1:${sitePort}`, '--listen', '127.0.0.1:0'];
  const start = () =>
    startPostern(['gate', ...places, '--data', data, '--admin', admin], /gate listening/);
  const site = createServer((_request, response) => response.end());
  let gate = await start();
  const { page, close } = await launchChromium();
  try {
    const [state, banner] = [
      page.getByRole('status').getByRole('heading'),
      page.locator('#problem'),
    ];
    const [figures, notice] = [page.locator('#figures'), page.locator('#notice')];
    const secret = (await readFile(join(data, 'admin-secret'), 'utf8')).trim();
    await page.goto(`http://${admin}/#${secret}`);
    await expect(state).toHaveText('The site is down');
    await expect(notice).toBeHidden();

    process.kill(gate.pid, 'SIGSTOP');
    await expect(state).toHaveText('No news from the gate');
    await expect(page.getByText(/^These figures are \d+ s old/)).toBeVisible();
    await expect(figures).not.toHaveCSS('opacity', '1');

    await gate.stop('SIGKILL');
    site.listen(sitePort, '127.0.0.1');
    gate = await start();
    await expect(state).toHaveText('Calm');
    await expect(notice).toContainText('The gate restarted at');
    await expect(figures).toHaveCSS('opacity', '1');
    await expect(page.getByText(/^These figures are/)).toBeHidden();

    await page.route('**/mode', (route) => route.abort());
    await page.getByRole('button', { name: 'siege' }).click();
    await expect(banner).toContainText('Your last click failed');
    await page.clock.setSystemTime(Date.now() + 600_000);
    await expect(banner).toBeHidden();
    await expect(notice).toBeHidden();
  } finally {
    await close();
    await gate.stop('SIGKILL');
    site.close();
    await rm(data, { recursive: true });
  }
});
