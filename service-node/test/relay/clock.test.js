/** A relay shows only its masked clock, and relays whose clocks differ work together. */

import { expect, onTestFinished, test, vi } from 'vitest';
import { relayedTransport } from '#sdk/relay/transport.js';
import { DAY_SECONDS } from '#sdk/wire/relay.js';
import { parseQuote, QUOTE_SECONDS } from '#sdk/wire/work.js';
import { MAX_OFFSET_SECONDS, systemClock } from '#service/common/clock.js';
import { makeCard } from '#service/relay/cards.js';
import { ask } from '../support/http.js';
import { complete, echo, linkTo, setUpBy, startRelays } from './fixtures.js';

function standStillAt(seconds) {
  vi.setSystemTime(seconds * 1000);
  onTestFinished(() => vi.useRealTimers());
}

const nextMidnight = () => Math.ceil(systemClock() / DAY_SECONDS) * DAY_SECONDS;

test("a quote is ahead of the host's clock, and by as much after a restart", async () => {
  standStillAt(systemClock());
  const [relay] = (await startRelays({ clock: undefined })).relays;
  const ahead = async () =>
    parseQuote((await ask(relay, '/relay/1/work')).text).expires - QUOTE_SECONDS - systemClock();
  const before = await ahead();
  expect(before).toBeGreaterThanOrEqual(10);
  await relay.stop();
  await relay.start();
  expect(await ahead()).toBe(before);
});

test('relays on two sides of midnight carry a session, and their cards can be signed', async () => {
  standStillAt(nextMidnight() - 1);
  const clock = () => systemClock() + MAX_OFFSET_SECONDS;
  const mesh = await startRelays({}, { clock });
  const [entry, exit] = mesh.relays;
  const link = await linkTo(entry);
  await echo(link, await complete(link, setUpBy([entry, exit], [entry], link)));
  const card = await makeCard(exit.data, { url: exit.url, family: 'b' }, systemClock());
  await mesh.sign([entry.card, card]);
});

test('a request gets a new session while two minutes are left by the fastest clock', async () => {
  const answer = { status: 204, headers: {}, body: new Uint8Array() };
  const expires = systemClock() + MAX_OFFSET_SECONDS + 119;
  const call = vi.fn(async () => ({ expires, ask: async () => answer }));
  await relayedTransport(call).send(new URL('http://site.test/'), {});
  expect(call).toHaveBeenCalledTimes(2);
});
