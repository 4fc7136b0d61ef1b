// Three relays, so that every path has them all.

import { readdir } from 'node:fs/promises';
import { expect, test } from '@playwright/test';
import { platform } from '#platform';
import { lookUp } from '#sdk/lookup/look-up.js';
import { openRoute } from '#sdk/relay/route.js';
import { isSetup } from '#sdk/wire/relay.js';
import { startMesh } from './mesh.js';

const undo = [];
test.afterAll(async () => {
  for (const step of undo.splice(0)) await step();
});

test('a session outlives the killing of each relay on its path, with no new set-up', async () => {
  const mesh = await startMesh(3, (step) => undo.unshift(step));
  const { url, record } = mesh.directory;
  const route = openRoute({ via: mesh.via(3) }, () => platform.createTransport(mesh.socks));
  undo.unshift(route.close);
  const session = route.connect(new URL(url));
  const find = async () =>
    (await lookUp(record.address, { directories: [url] }, () => session)).descriptor.text;
  expect(await find()).toBe(record.text);
  expect((await mesh.takeTaps()).flat().some(({ bytes }) => isSetup(bytes))).toBe(true);

  for (const [at, relay] of mesh.relays.entries()) {
    await relay.run.stop('SIGKILL');
    expect(await readdir(relay.data)).toEqual(['relay-secret']);
    await mesh.takeTaps();
    const [text] = await Promise.all([find(), relay.start()]);
    expect(text).toBe(record.text);
    const taps = await mesh.takeTaps();
    expect(taps[at].length).toBeGreaterThan(100);
    expect(taps.flat().filter(({ bytes }) => isSetup(bytes))).toEqual([]);
  }
});
