/** The small site under a real flood, behind a gate with default settings, and a visit to it. */

import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { Page } from '@playwright/test';
import { systemClock } from '../../service-node/common/clock.js';
import { listen } from '../../service-node/common/http/listener.js';
import { type Gate, openGate } from '../../service-node/gate/reverse-proxy.js';
import { startFakeOnion } from '../support/fake-onion.js';
import { until } from '../support/firefox-ui.js';
import { listenOnLoopback, ONION } from '../support/servers.js';
import type { FloodOrder } from './flood-thread.js';
import { smallSite } from './small-site.js';

export interface FloodedSite {
  gate: Gate;
  /** Leads to the gate as `ONION`. */
  socksPort: number;
  letters: string[];
  /** How many of the flood's requests have reached the gate. */
  floodRequests(): number;
  /** Moves the gate's clock, by which passes and tickets age. */
  skip(seconds: number): void;
  close(): Promise<void>;
}

/** Resolves once the gate has engaged by itself, and challenges every browser. */
export async function startFloodedSite(
  flood: Pick<FloodOrder, 'perSecond' | 'seconds'>,
): Promise<FloodedSite> {
  const letters: string[] = [];
  let [skipped, floodRequests] = [0, 0];
  const site = await listenOnLoopback(smallSite(letters));
  const data = await mkdtemp(join(tmpdir(), 'postern-waiting-'));
  const upstream = new URL(`http://127.0.0.1:${site.port}`);
  const gate = await openGate({ upstream, data }, console.error, () => systemClock() + skipped);
  const listener = await listen(
    (request, response) => {
      if (request.url === '/flood') floodRequests += 1;
      gate.handle(request, response);
    },
    { host: '127.0.0.1', port: 0, log: console.error },
  );
  const port = Number(listener.address.split(':')[1]);
  const onion = await startFakeOnion({ [ONION]: port });
  const workerData: FloodOrder = { ...flood, port, host: ONION };
  const thread = new Worker(new URL('./flood-thread.js', import.meta.url), { workerData });

  async function close(): Promise<void> {
    await Promise.all([thread.terminate(), onion.close()]);
    await listener.close();
    await Promise.all([gate.close(), site.close()]);
    await rm(data, { recursive: true });
  }

  const { policy } = gate;
  try {
    await until('the gate engages', async () => policy.isEngaged);
  } catch (error) {
    await close();
    throw error;
  }
  return {
    gate,
    socksPort: onion.socksPort,
    letters,
    floodRequests: () => floodRequests,
    skip(seconds) {
      skipped += seconds;
    },
    close,
  };
}

/** Unlike locators, it works with script off and across refreshes. */
export function pageShows(page: Page, expression: string): Promise<void> {
  return until(expression, () => page.evaluate(expression).catch(() => false));
}

/** Opens the gallery and touches nothing. Resolves to the seconds from asking until it shows. */
export async function waitToEnter(page: Page, url: string): Promise<number> {
  const began = performance.now();
  const response = await page.goto(url, { waitUntil: 'commit' });
  if (response?.status() !== 401) throw new Error('the visitor was not challenged');
  await pageShows(page, 'document.title === "Gallery"');
  return (performance.now() - began) / 1000;
}

/** Resolves, once the gallery has loaded, to how many of its images came. */
export async function imagesShown(page: Page): Promise<number> {
  await pageShows(page, 'document.readyState === "complete"');
  return page.evaluate('[...document.images].filter((image) => image.naturalWidth > 0).length');
}
