// What a gate adds to a first visit, in counts. `npm run bench -- entry` has the times.

import { expect, test } from '@playwright/test';
import { DEFAULTS } from '#service/gate/settings/schema.js';
import { startGuardedSite } from '../dist/e2e/support/guarded-site.js';
import { createSmallSite, launchNewcomer } from '../dist/e2e/support/newcomer.js';
import { skipWithout } from '../dist/e2e/support/programs.js';
import { listenOnLoopback } from '../dist/e2e/support/servers.js';

/** With some delay, a request that is sent beside another finds the connection busy, as over Tor. */
const ROUND_TRIP_MS = 100;

const opened = [];
const closingLater = (thing) => opened.push(thing) && thing;
test.afterEach(() => Promise.all(opened.splice(0).map((thing) => thing.close())));

for (const [browser, program] of Object.entries({ Firefox: 'firefox-esr', Chromium: 'chromium' })) {
  test(`a gate costs a newcomer in ${browser} 3 requests, 50 KB and no connection`, async () => {
    skipWithout(test, program);
    const options = { site: createSmallSite(), price: DEFAULTS.priceFloor };
    const guarded = closingLater(await startGuardedSite(options));
    const bare = closingLater(await listenOnLoopback(createSmallSite()));
    const newcomer = closingLater(await launchNewcomer(browser));

    const ungated = await newcomer.visit(bare.port, ROUND_TRIP_MS);
    const gated = await newcomer.visit(guarded.port, ROUND_TRIP_MS);

    // The link saw all that the gate did, and the gate did not simply let the visitor through.
    const targets = gated.requests.map(({ target }) => target);
    expect(targets.toSorted()).toEqual(guarded.atGate.map(({ url }) => url).sort());
    expect(targets.length).toBeGreaterThan(ungated.requests.length);
    expect(gated.received).toBeGreaterThan(ungated.received);

    const extra = (figure) => figure(gated) - figure(ungated);
    const log = targets.join('\n');
    const requests = extra((visit) => visit.requests.length);
    const connections = extra((visit) => visit.connections);
    const bytes = extra(({ sent, received }) => sent + received);
    expect.soft(requests, log).toBeLessThanOrEqual(3);
    expect.soft(connections, log).toBeLessThanOrEqual(0);
    expect.soft(bytes, log).toBeLessThanOrEqual(50_000);
  });
}
