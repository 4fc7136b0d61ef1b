/** A first visit to a small site, with or without a gate: how long it takes, and what it moves. */

import { createServer, type Server } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Page } from '@playwright/test';
import { base32nopad } from '@scure/base';
import { randomBytes } from '../../sdk-ts/wire/bytes.js';
import { launchChromium } from './chromium.js';
import { startFakeOnion } from './fake-onion.js';
import { launchFirefox } from './firefox.js';
import { type LinkRequest, startSlowLink } from './slow-link.js';

export const BROWSERS = ['Firefox', 'Chromium'] as const;
export type BrowserName = (typeof BROWSERS)[number];

const CONTENT = 'The harbour is open';
/** It asks for nothing more, not even an icon, so whatever else is loaded counts against the gate. */
const PAGE = `<!doctype html><title>Harbour</title><link rel="icon" href="data:,"><h1>${CONTENT}</h1>`;
const OPEN_TIMEOUT_MS = 120_000;
/** For what a browser asks for once a page has loaded. */
const AFTERMATH_MS = 250;

export function createSmallSite(): Server {
  return createServer((_, response) => {
    response.setHeader('content-type', 'text/html; charset=utf-8').end(PAGE);
  });
}

export interface Visitor {
  /**
   * Resolves to the seconds until the small site's own page is shown. The visitor is a newcomer,
   * with no cache, cookie or connection, at each `onion` that it has not visited before.
   */
  open(onion: string): Promise<number>;
  close(): Promise<void>;
}

/** Firefox has the prefs of Tor Browser's Standard level. */
export async function launchVisitor(name: BrowserName, socksPort: number): Promise<Visitor> {
  const browser = await (name === 'Firefox'
    ? launchFirefox({ level: 'standard', socksPort })
    : launchChromium());
  try {
    // Only this context has the proxy, so Chromium's own requests still reach nothing.
    const proxy = { server: `socks5://127.0.0.1:${socksPort}` };
    const page = await (name === 'Firefox'
      ? browser.page
      : browser.context.browser()?.newPage({ proxy }));
    if (!page) throw new Error('Chromium gave no window with a proxy');
    return { open: (onion) => secondsToOpen(page, onion), close: browser.close };
  } catch (error) {
    await browser.close();
    throw error;
  }
}

async function secondsToOpen(page: Page, onion: string): Promise<number> {
  await page.goto('about:blank');
  // Playwright polls for the content, so the time comes from the event of the last document.
  let loadedAt = Number.NaN;
  const onLoad = (): void => {
    loadedAt = performance.now();
  };
  page.on('load', onLoad);
  try {
    const began = performance.now();
    await page.goto(`http://${onion}/`, { waitUntil: 'commit', timeout: OPEN_TIMEOUT_MS });
    await page.getByRole('heading', { name: CONTENT }).waitFor({ timeout: OPEN_TIMEOUT_MS });
    await page.waitForLoadState('load');
    return (loadedAt - began) / 1000;
  } finally {
    page.off('load', onLoad);
  }
}

export interface Visit {
  seconds: number;
  connections: number;
  /** In the order in which they were sent. */
  requests: LinkRequest[];
  sent: number;
  received: number;
}

export interface Newcomer {
  /** Visits the small site, or a gate before it, that listens on loopback at `port`. */
  visit(port: number, roundTripMs: number): Promise<Visit>;
  close(): Promise<void>;
}

/** A browser behind a slow link. Each of its visits goes to a new onion address. */
export async function launchNewcomer(name: BrowserName): Promise<Newcomer> {
  const sites: Record<string, number> = {};
  const tor = await startFakeOnion(sites);
  const link = await startSlowLink(tor.socksPort, 0);
  const closeNetwork = (): Promise<unknown> => Promise.all([link.close(), tor.close()]);
  const visitor = await launchVisitor(name, link.socksPort).catch(async (error: unknown) => {
    await closeNetwork();
    throw error;
  });
  return {
    async visit(port, roundTripMs) {
      const onion = `${base32nopad.encode(randomBytes(35)).toLowerCase()}.onion`;
      sites[onion] = port;
      link.roundTripMs = roundTripMs;
      const seconds = await visitor.open(onion);
      await sleep(AFTERMATH_MS + roundTripMs);
      const used = link.connections.filter(({ host }) => host === onion);
      return {
        seconds,
        connections: used.length,
        requests: used.flatMap(({ requests }) => requests).sort((a, b) => a.at - b.at),
        sent: used.reduce((sum, { sent }) => sum + sent, 0),
        received: used.reduce((sum, { received }) => sum + received, 0),
      };
    },
    async close() {
      await visitor.close();
      await closeNetwork();
    },
  };
}
