// `postern/lookup` in a plain page, from the bundle that needs no bundler.

import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from '@playwright/test';
import { DIRECTORY_ROUTES } from '#sdk/wire/directory.js';
import { sampleDescriptor, sampleIdentity } from '#service/demo/sample-descriptors.js';
import { openDirectory } from '#service/directory/directory.js';
import { launchChromium } from '../../dist/e2e/support/chromium.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { listenOnLoopback, serveFolder } from '../../dist/e2e/support/servers.js';

skipWithout(test, 'chromium');

const serveSdk = serveFolder(
  fileURLToPath(new URL('../../dist/browser', import.meta.url)),
  `<script type="module">
    import { lookup } from '/sdk/lookup.js';
    globalThis.lookup = lookup;
  </script>`,
);

const undo = [];
test.afterEach(async () => {
  for (const step of undo.splice(0)) await step();
});

test('a page finds a descriptor, and tells an absent address from a wrong one', async () => {
  const data = await mkdtemp(join(tmpdir(), 'postern-directory-'));
  undo.unshift(() => rm(data, { recursive: true }));
  const directory = await openDirectory({ data, capacity: 4, price: 0 }, console.error);
  undo.unshift(() => directory.close());
  const routes = Object.values(DIRECTORY_ROUTES);
  const server = await listenOnLoopback((request, response) =>
    (routes.includes(request.url.split('?')[0]) ? directory.handle : serveSdk)(request, response),
  );
  undo.unshift(server.close);
  const { page, close } = await launchChromium();
  undo.unshift(close);

  const origin = `http://127.0.0.1:${server.port}`;
  const { address, text } = sampleDescriptor({ introductionPoints: 20, suggestedEffort: 75 });
  await fetch(origin + DIRECTORY_ROUTES.publish, { method: 'POST', body: text });
  await directory.settled();
  await page.goto(origin);
  const inPage = (pasted) =>
    page.evaluate(
      (pasted) => lookup(pasted, { directories: [location.origin] }).catch(({ code }) => code),
      pasted,
    );

  const { descriptor } = await inPage(address);
  expect(descriptor).toMatchObject({ text, proofOfWork: { suggestedEffort: 75 } });
  expect(descriptor.introductionPoints).toHaveLength(20);
  expect(await inPage(sampleIdentity().address)).toMatchObject({
    published: false,
    directories: [{ outcome: 'absent' }],
  });
  expect(await inPage(address.slice(1))).toBe('invalid-address');
});
