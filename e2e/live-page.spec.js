// The admin listener's live page, and the demo's flood button on it.

import { createServer } from 'node:http';
import { expect, test } from '@playwright/test';
import { screenshots } from '../dist/e2e/support/browser.js';
import { launchChromium } from '../dist/e2e/support/chromium.js';
import { startPostern } from '../dist/e2e/support/command.js';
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
    await expect(state).toHaveText('Under siege');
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

    const holders = async () => {
      const [, served, asked] = /(\d+) times out of (\d+)/.exec(await page.textContent('#drill'));
      return { served: Number(served), asked: Number(asked) };
    };
    const { served: before } = await holders();
    await expect.poll(async () => (await holders()).served).toBeGreaterThan(before + 30);
    const { served, asked } = await holders();
    expect(served).toBe(asked);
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
