// The extension at Safest, with a ring and an enclave in its one list of directories.

import { randomBytes } from 'node:crypto';
import { expect, test } from '@playwright/test';
import { sampleDescriptor } from '#service/demo/sample-descriptors.js';
import {
  clickToolbarButton,
  launchWithExtension,
  lookupPage,
  openOptions,
} from '../../dist/e2e/support/extension.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { MEASUREMENT } from '../../service-node/test/support/gramine.js';
import { eventually, ROOT, TEST_ROOT, useFixtures } from './fixtures.js';

skipWithout(test, 'firefox-esr');
const openFixtures = useFixtures(test.afterEach);

const enter = (document, field, value, button) =>
  document.evaluate(`document.querySelector('${field}').value = ${JSON.stringify(value)},
    document.querySelector('${button}').click()`);

test('it finds a descriptor at both, names a liar, and says why it trusts no other enclave', async () => {
  const fixtures = await openFixtures();
  const [ring, server, service] = [
    await fixtures.startRing(),
    await fixtures.newServer(),
    sampleDescriptor(),
  ];
  await server.start(...fixtures.machine());
  const pinned = (measurement) => `${server.url}#enclave=${measurement}`;
  await ring.publish(service);
  await fixtures.clientOf(pinned(MEASUREMENT), TEST_ROOT).publish(service);
  const { page, close } = await launchWithExtension({
    level: 'safest',
    socksPort: fixtures.tor.socksPort,
  });
  fixtures.keep(close);

  const options = await openOptions(page);
  await options.click('#advanced > summary');
  await enter(options, '#directories', `${ring.url}&or=example.org`, '#save-directories');
  await eventually(() => options.text()).toMatch(/must be at an onion address/);
  const lenient = `${pinned(MEASUREMENT)}&root=${ROOT.digest}`;
  await enter(options, '#directories', lenient, '#save-directories');
  await eventually(() => options.text()).toMatch(/has a part that weakens the check/);
  await enter(options, '#attestation-root', ROOT.digest, '#save-directories');
  const lines = [ring.url, pinned(MEASUREMENT), pinned('00'.repeat(32))];
  await enter(options, '#directories', lines.join('\n'), '#save-directories');
  await eventually(() => options.text()).toMatch(/Saved/);
  await options.screenshot(test.info().outputPath('options.png'));

  await eventually(async () => (await ring.find(service)).published).toBe(true);
  const liar = ring.members[3];
  liar.startLying((answer) => randomBytes(answer.length));
  await page.bringToFront();
  const popup = await clickToolbarButton(page);
  await popup.click('#advanced > summary');
  await popup.click('#open-lookup');
  const form = await lookupPage(page);
  await enter(form, '#address', service.address, '#look-up');
  const reports = () =>
    form.evaluate(`[...document.querySelectorAll('#reports li')].map((it) => it.textContent)`);
  const warning = 'A test root is set in the options, so it may be able to read your lookups';
  await eventually(reports).toEqual([
    `Has a record${ring.members[0].host}${warning}A server in this ring gave a false answer${liar.host}`,
    `Has a record${server.host}${warning}`,
    expect.stringMatching(/^Failed: .*cannot be trusted: it runs another program/),
  ]);
  // Advanced has opened by itself, and explains both kinds.
  expect(await form.text()).toMatch(/false answer[\s\S]*A ring is[\s\S]*An enclave is/);
  await form.screenshot(test.info().outputPath('lookup.png'));
});
