/** The built extension in Firefox, worked through its button and popup. */

import { createServer, type RequestListener } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Page } from '@playwright/test';
import {
  allowByClick,
  closePopup,
  launchWithExtension,
  openOptions,
} from '../e2e/support/extension.js';
import { startFakeOnion } from '../e2e/support/fake-onion.js';
import { type UiDocument, until } from '../e2e/support/firefox-ui.js';
import {
  type GuardedSite,
  type GuardedSiteOptions,
  startGuardedSite,
} from '../e2e/support/guarded-site.js';
import { ONION } from '../e2e/support/servers.js';
import type { TabView } from '../extension/messages.js';
import { untilIdle } from './browser/firefox-cpu.js';
import { type Contender, duration, median, type Result, race } from './measure.js';

/** Far more than a round can finish. */
const ENDLESS_PRICE = 20_000;
const ROUND_MS = 4000;
const LEVEL_TARGET = 0.9;
/** Under the wallet's limit for a minute, with the one that lets us in. */
const SPENDS = 11;
const SPEND_TARGET_MS = 20;

type CleanUps = (() => Promise<void>)[];

async function open(
  level: 'standard' | 'safest',
  options: GuardedSiteOptions,
  cleanUps: CleanUps,
): Promise<{ page: Page; site: GuardedSite }> {
  const site = await startGuardedSite(options);
  const onion = await startFakeOnion({ [ONION]: site.port });
  const { page, profile, close } = await launchWithExtension({ level, socksPort: onion.socksPort });
  cleanUps.push(close, onion.close, site.close);
  await untilIdle(profile);
  return { page, site };
}

export async function* extension(): AsyncGenerator<Result> {
  for (const measure of [timeSpending, compareLevels]) {
    const cleanUps: CleanUps = [];
    try {
      yield await measure(cleanUps);
    } finally {
      for (const cleanUp of cleanUps) await cleanUp();
    }
  }
}

async function compareLevels(cleanUps: CleanUps): Promise<Result> {
  const name = 'Solve in the extension at Safest, against Standard (elapsed, all Workers)';
  return race(
    name,
    await solverAt('safest', cleanUps),
    await solverAt('standard', cleanUps),
    LEVEL_TARGET,
  );
}

async function solverAt(level: 'standard' | 'safest', cleanUps: CleanUps): Promise<Contender> {
  // Without its script the challenge page cannot solve beside the extension, and without its
  // cookies it cannot wait its way in.
  const intercept =
    (gate: RequestListener): RequestListener =>
    (request, response) => {
      delete request.headers.cookie;
      if (request.url?.includes('/assets/')) response.writeHead(404).end();
      else gate(request, response);
    };
  const { page } = await open(level, { price: ENDLESS_PRICE, intercept }, cleanUps);
  const options = await openOptions(page);
  await options.evaluate(`Object.assign(document.querySelector('#cap'), { value: 3600 })
    .dispatchEvent(new content.Event('change'))`);
  await page.goto(`http://${ONION}/`);
  const popup = await allowByClick(page);
  await popup.click('#cancel');

  return async () => {
    await popup.click('#retry');
    await sleep(ROUND_MS);
    const { fraction = 0, secondsLeft = Number.NaN } = (await viewIn(popup))?.work ?? {};
    await popup.click('#cancel');
    // The estimate is the solves still expected, times the measured time for each so far.
    return secondsLeft / (((1 - fraction) * ENDLESS_PRICE) / 2);
  };
}

function viewIn(popup: UiDocument): Promise<TabView | undefined> {
  return popup.evaluate(`(async () => {
    const [{ id }] = await browser.tabs.query(Cu.cloneInto({ active: true, currentWindow: true }, content));
    return browser.runtime.sendMessage(Cu.cloneInto({ kind: 'view', tabId: id }, content));
  })()`);
}

/**
 * Times a navigation from its first arrival at the gate until it reaches the site. The peer is a
 * plain redirect in the same browser: one round trip and nothing else.
 */
async function timeSpending(cleanUps: CleanUps): Promise<Result> {
  let arrivals: number[] = [];
  let reachedSite = Number.NaN;
  const answer: RequestListener = (_request, response) => {
    reachedSite = performance.now();
    response.writeHead(200, { 'content-type': 'text/html' }).end('<link rel="icon" href="data:,">');
  };
  const intercept =
    (gate: RequestListener): RequestListener =>
    (request, response) => {
      if (!request.url?.startsWith('/.well-known/')) arrivals.push(performance.now());
      if (request.url === '/redirect') response.writeHead(307, { location: '/landing' }).end();
      else (request.url === '/landing' ? answer : gate)(request, response);
    };
  // Each pass is used up by the request that buys it. Free tokens keep refills out of the figure.
  const options = { site: createServer(answer), intercept, passRequests: 1, price: 0 };
  const { page } = await open('safest', options, cleanUps);
  await page.goto(`http://${ONION}/`);
  const popup = await allowByClick(page);
  await until('the wallet is full', async () => (await popup.text()).includes('8 tokens'));
  await closePopup(page);

  const time = async (path: string): Promise<number> => {
    await sleep(1500);
    [arrivals, reachedSite] = [[], Number.NaN];
    await page.goto(`http://${ONION}${path}`);
    const [first = Number.NaN] = arrivals;
    if (arrivals.length !== 2 || !(reachedSite > first))
      throw new Error(`${path} did not take one more round trip`);
    return reachedSite - first;
  };
  const [spends, roundTrips]: [number[], number[]] = [[], []];
  while (spends.length < SPENDS) {
    roundTrips.push(await time('/redirect'));
    spends.push(await time('/spend'));
  }
  const added = median(spends) - median(roundTrips);
  return {
    name: 'Spend a stored token at Safest, against one plain round trip (elapsed)',
    ours: duration(median(spends) / 1000),
    peer: duration(median(roundTrips) / 1000),
    outcome: `${added.toFixed(1)} ms more`,
    target: { text: `under ${SPEND_TARGET_MS} ms more`, met: added < SPEND_TARGET_MS },
  };
}
