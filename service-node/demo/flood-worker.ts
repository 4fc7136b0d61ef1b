/** The demo's made-up visitors, on a thread of their own. They know one loopback port, and end by themselves. */

import { Agent, type IncomingMessage, type OutgoingHttpHeaders, request } from 'node:http';
import { parentPort, workerData } from 'node:worker_threads';
import { sleep } from '../../sdk-ts/common/async.js';
import { passIn } from '../../sdk-ts/wire/cookies.js';
import { HEADERS, NO_TOKEN, ROUTES } from '../../sdk-ts/wire/names.js';

/** Times are seconds from the start. */
export interface Plan {
  port: number;
  /** Each holder's tokens. */
  wallets: string[][];
  floodRate: number;
  floodFrom: number;
  floodUntil: number;
  seconds: number;
  /** How long a holder waits for a page, with any payment for it. */
  patience: number;
}

/** The counts are of the holders' requests. */
export interface Tally {
  elapsed: number;
  served: number;
  failed: number;
  /** Those of the failed that had no answer in time. */
  stalled: number;
}

const BROWSER = { accept: 'text/html' };
const READER_RATE = 15;
const HOLDER_PAUSE_MS = 150;
/** This share of the flood does not look like a browser, so it is queued and not challenged. */
const PLAIN_SHARE = 0.1;
const MAX_OPEN = 400;
const STEP_MS = 20;

const plan: Plan = workerData;
const agent = new Agent({ keepAlive: true, maxFreeSockets: MAX_OPEN });
const began = performance.now();
const elapsed = (): number => (performance.now() - began) / 1000;
const counts = { served: 0, failed: 0, stalled: 0 };

/** Resolves to undefined if no whole response came. */
function send(
  headers: OutgoingHttpHeaders,
  signal?: AbortSignal,
  method = 'GET',
  path = '/',
): Promise<IncomingMessage | undefined> {
  return new Promise((resolve) => {
    request(
      { host: '127.0.0.1', port: plan.port, method, path, headers, agent, signal },
      (response) => {
        response.resume().on('close', () => resolve(response.complete ? response : undefined));
      },
    )
      .on('error', () => resolve(undefined))
      .end();
  });
}

/** Sends at a steady rate, whatever the answers. What a slow computer cannot send is left out. */
async function stream(rate: number, until: number, headers: OutgoingHttpHeaders): Promise<void> {
  let open = 0;
  for (let last = elapsed(), due = 0; last < until; await sleep(STEP_MS)) {
    const now = elapsed();
    for (due += (now - last) * rate; due >= 1; due--) {
      if (open >= MAX_OPEN) continue;
      open += 1;
      void send(headers).then(() => open--);
    }
    last = now;
  }
}

async function flood({ floodRate, floodFrom, floodUntil }: Plan): Promise<void> {
  await sleep(1000 * floodFrom);
  await Promise.all([
    stream(floodRate * PLAIN_SHARE, floodUntil, {}),
    stream(floodRate * (1 - PLAIN_SHARE), floodUntil, BROWSER),
  ]);
}

async function buyPass(signal: AbortSignal, token = NO_TOKEN): Promise<string | undefined> {
  const response = await send({ [HEADERS.token]: token }, signal, 'POST', ROUTES.pass);
  return passIn(response?.headers['set-cookie'] ?? [])?.pair;
}

/** Browses on a pass, and spends another token when that is used up. Every visit ends, and is counted. */
async function hold(wallet: string[]): Promise<void> {
  let cookie: string | undefined;
  for (; elapsed() < plan.seconds; await sleep(HOLDER_PAUSE_MS)) {
    const signal = AbortSignal.timeout(1000 * plan.patience);
    let response = cookie === undefined ? undefined : await send({ ...BROWSER, cookie }, signal);
    if (cookie === undefined || response?.statusCode === 401) {
      cookie = (await buyPass(signal, wallet.pop())) ?? '';
      response = await send({ ...BROWSER, cookie }, signal);
    }
    counts[response?.statusCode === 200 ? 'served' : 'failed'] += 1;
    if (response === undefined && signal.aborted) counts.stalled += 1;
  }
}

function report(): void {
  const tally: Tally = { elapsed: elapsed(), ...counts };
  parentPort?.postMessage(tally);
}

setInterval(report, 500);
void flood(plan);
void stream(READER_RATE, plan.seconds, BROWSER);
await Promise.all(plan.wallets.map(hold));
report();
process.exit();
