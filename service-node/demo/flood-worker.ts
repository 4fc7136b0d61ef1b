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
}

/** The counts are of the holders' requests. */
export interface Tally {
  elapsed: number;
  served: number;
  failed: number;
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
const counts = { served: 0, failed: 0 };

/** Resolves to undefined if no whole response came. */
function send(
  headers: OutgoingHttpHeaders,
  method = 'GET',
  path = '/',
): Promise<IncomingMessage | undefined> {
  return new Promise((resolve) => {
    request({ host: '127.0.0.1', port: plan.port, method, path, headers, agent }, (response) => {
      response.resume().on('close', () => resolve(response.complete ? response : undefined));
    })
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

async function buyPass(token = NO_TOKEN): Promise<string> {
  const response = await send({ [HEADERS.token]: token }, 'POST', ROUTES.pass);
  return passIn(response?.headers['set-cookie'] ?? [])?.pair ?? '';
}

/** Browses on a pass, and spends another token when that is used up. */
async function hold(wallet: string[]): Promise<void> {
  let cookie = await buyPass(wallet.pop());
  for (; elapsed() < plan.seconds; await sleep(HOLDER_PAUSE_MS)) {
    let response = await send({ ...BROWSER, cookie });
    if (response?.statusCode === 401) {
      cookie = await buyPass(wallet.pop());
      response = await send({ ...BROWSER, cookie });
    }
    counts[response?.statusCode === 200 ? 'served' : 'failed'] += 1;
  }
}

function report(): void {
  const tally: Tally = { elapsed: elapsed(), ...counts };
  parentPort?.postMessage(tally);
  if (tally.elapsed >= plan.seconds) process.exit();
}

setInterval(report, 500);
await Promise.all([
  flood(plan),
  stream(READER_RATE, plan.seconds, BROWSER),
  ...plan.wallets.map(hold),
]);
