/** A stranger sees only a clock with a secret, wandering offset. */

import { expect, test } from 'vitest';
import { platform } from '#platform';
import { DirectoryClient } from '#sdk/lookup/directory-client.js';
import { MAX_OFFSET_SECONDS, MaskedClock } from '#service/common/clock.js';
import { Secret } from '#service/common/secret.js';
import { DateMask } from '#service/gate/http/dates.js';
import { maskedClocks } from '#service/gate/site-clocks.js';
import { WAIT_ROUTE } from '#service/gate/waiting/names.js';
import { DAY, startGate } from '../support/gate.js';
import { ask } from '../support/http.js';
import { buyPass, keysOf, quoteOf, SITE } from '../support/tokens.js';

const MIDNIGHT = 20_800 * DAY;
const KEYS = Array.from({ length: 20 }, (_, byte) => Buffer.alloc(32, byte));
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

test('the offset stays in bounds, and the clock never runs backwards', () => {
  for (const key of KEYS) {
    const clock = new MaskedClock(key);
    const times = Array.from({ length: 200 }, (_, step) => MIDNIGHT + step * 40_009);
    const offsets = times.map((time) => clock.offsetAt(time));
    expect(Math.min(...offsets)).toBeGreaterThan(10);
    expect(Math.max(...offsets)).toBeLessThan(MAX_OFFSET_SECONDS);
    const slopes = times.map((time, at) => Math.abs(clock.offsetAt(time + 1) - offsets[at]));
    expect(Math.max(...slopes)).toBeLessThan(0.01);
  }
});

test.each([60, 3600, DAY])(
  "over %i seconds its rate errs by more than a crystal's does",
  (span) => {
    const partsPerMillion = KEYS.map((key) => {
      const clock = new MaskedClock(key);
      return (1e6 * Math.abs(clock.offsetAt(MIDNIGHT + span) - clock.offsetAt(MIDNIGHT))) / span;
    });
    expect(median(partsPerMillion)).toBeGreaterThan(50);
  },
);

test("quotes, tickets and passes show their name's clock, which a restart keeps", async () => {
  const first = await startGate({ masksClock: true, now: MIDNIGHT + 0.5 });
  const bytesOf = (cookie) => Buffer.from(/=([\w-]+)/.exec(cookie)[1], 'base64url');
  const { headers } = await ask(first, `${WAIT_ROUTE}?then=reload`, { headers: { host: SITE } });
  const shown = (await quoteOf(first, SITE)).expires - 300;
  expect([
    bytesOf(headers['set-cookie'][0]).readUIntBE(1, 5),
    Number(/asked=(\d+)/.exec(headers.refresh)[1]),
    bytesOf(await buyPass(first, SITE)).readUIntBE(2, 6) - 600,
  ]).toEqual([shown, shown, shown]);
  expect(shown - MIDNIGHT).toBeGreaterThan(10);
  await first.stop();

  const gate = await startGate({ masksClock: true, now: first.now, data: first.data });
  expect((await quoteOf(gate, SITE)).expires - 300).toBe(shown);
  const others = await Promise.all([...'abcdefgh'].map((name) => quoteOf(gate, name)));
  expect(new Set(others.map(({ expires }) => expires)).size).toBeGreaterThan(1);
});

test("a quote ticks, and keys change, by that clock and not by the host's", async () => {
  const gate = await startGate({ masksClock: true });
  const clock = gate.core.clocks(SITE);
  let midnight = MIDNIGHT - MAX_OFFSET_SECONDS;
  while (clock.at(midnight + 0.005) < MIDNIGHT) midnight += 0.005;
  const seen = [];
  for (gate.now of [midnight - 0.01, midnight + 0.01]) {
    seen.push([(await quoteOf(gate, SITE)).expires - 300, (await keysOf(gate, SITE))[0].notBefore]);
  }
  expect(seen).toEqual([
    [MIDNIGHT - 1, MIDNIGHT - DAY],
    [MIDNIGHT, MIDNIGHT],
  ]);
});

test('the mean over many names does not give the host its clock back', () => {
  const drifts = KEYS.slice(0, 9).map((key) => {
    const clocks = maskedClocks(new Secret(key));
    const names = Array.from({ length: 200 }, (_, at) => clocks(`${at}.test`));
    const total = names.reduce(
      (sum, it) => sum + it.at(MIDNIGHT + 4 * DAY) - it.at(MIDNIGHT) - 4 * DAY,
      0,
    );
    return Math.abs(total / names.length);
  });
  // Independent offsets would leave under a second.
  expect(median(drifts)).toBeGreaterThan(2);
});

test('a fixed expiry stays as it is under any name, and relative ones move though they coincide', () => {
  const text = (seconds) => new Date(seconds * 1000).toUTCString();
  let time = MIDNIGHT;
  const dates = new DateMask(() => ({ now: () => time + 50 }));
  const shift = (expiry) =>
    Date.parse(dates.forResponse(`${time}.test`, text(time))('expires', text(expiry))) / 1000 -
    expiry;
  const shifts = [];
  for (; time < MIDNIGHT + 3000; time += 600) {
    shifts.push([MIDNIGHT + DAY + 7, time + 600, time + 1200].map(shift));
  }
  expect(shifts.slice(1)).toEqual(Array(4).fill([0, 50, 50]));
});

test("a server that pays another's gate judges its keys by the clock that it is given", async () => {
  const gate = await startGate({ now: MIDNIGHT + 400 * DAY });
  const visit = (clock) =>
    new DirectoryClient(gate.origin, platform.createTransport(), { clock }).ask('/');
  await expect(visit(() => MIDNIGHT - 400 * DAY)).rejects.toMatchObject({ code: 'no-current-key' });
  expect((await visit(() => gate.now)).status).toBe(200);
});
