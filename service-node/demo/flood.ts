/** The demo's button: a minute of made-up visitors at its own gate, with a flood in the middle. */

import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { messageOf } from '../../sdk-ts/errors.js';
import { loadArithmetic } from '../../sdk-ts/tokens/arithmetic.js';
import { listen } from '../common/http/listener.js';
import type { DemoFlood } from '../gate/admin/routes.js';
import { issueOwnTokens } from '../gate/issuer/own-tokens.js';
import type { Gate } from '../gate/reverse-proxy.js';
import type { Plan, Tally } from './flood-worker.js';
import { REQUESTS_PER_SECOND } from './site/capacity.js';

const HOLDERS = ['member', 'member', 'work', 'work', 'work'];
const TOKENS_EACH = 4;
/** The gate lets go half a minute after the flood. */
const TIMES = { floodFrom: 4, floodUntil: 19, seconds: 62 };
/** A page that takes longer counts as not served. */
const PATIENCE_SECONDS = 5;
const FLOOD_RATE = 10 * REQUESTS_PER_SECOND;
const INVITATION = `The site serves ${REQUESTS_PER_SECOND} requests a second. This switches to auto mode and sends ${FLOOD_RATE} a second for ${TIMES.floodUntil - TIMES.floodFrom} seconds, while ${HOLDERS.length} token holders keep browsing. It all stays on this computer.`;

export class Flood implements DemoFlood {
  readonly #gate: Gate;
  readonly #stopped = new AbortController();
  #running: Promise<void> | undefined;
  #text = INVITATION;

  constructor(gate: Gate) {
    this.#gate = gate;
  }

  get progress(): DemoFlood['progress'] {
    return { isRunning: this.#running !== undefined, text: this.#text };
  }

  start(): boolean {
    if (this.#running || this.#stopped.signal.aborted) return false;
    this.#gate.policy.mode = 'auto';
    this.#text = 'Starting.';
    this.#running = this.#run()
      .catch((error: unknown) => {
        this.#text = `The flood failed: ${messageOf(error)}`;
      })
      .finally(() => {
        this.#running = undefined;
      });
    return true;
  }

  async stop(): Promise<void> {
    this.#stopped.abort();
    await this.#running;
  }

  async #run(): Promise<void> {
    const gate = this.#gate;
    // A listener of its own keeps the flood on loopback, wherever the demo was told to listen.
    const listener = await listen(gate.handle, { host: '127.0.0.1', port: 0, log: gate.log });
    let worker: Worker | undefined;
    try {
      const { address } = listener;
      const wallets = await Promise.all(HOLDERS.map((holder) => stock(gate, address, holder)));
      const port = Number(address.split(':')[1]);
      const workerData: Plan = {
        port,
        wallets,
        floodRate: FLOOD_RATE,
        patience: PATIENCE_SECONDS,
        ...TIMES,
      };
      const script = new URL('./flood-worker.js', import.meta.url);
      worker = new Worker(script, { workerData, execArgv: [] }).on('message', (tally: Tally) => {
        this.#text = describe(tally, gate.policy.isEngaged);
      });
      await once(worker, 'exit', { signal: this.#stopped.signal });
    } finally {
      await worker?.terminate();
      await listener.close();
    }
  }
}

/** Real tokens, as if earned on an earlier day: they are issued here, so that nobody waits for work. */
async function stock({ issuer }: Gate, site: string, keyClass: string): Promise<string[]> {
  const keys = issuer.keyring.live(site);
  return issueOwnTokens(await loadArithmetic(), { site, keys, keyClass, count: TOKENS_EACH });
}

function describe({ elapsed, served, failed, stalled }: Tally, isEngaged: boolean): string {
  const late = stalled > 0 ? `: ${stalled} had no page within ${PATIENCE_SECONDS} s` : '';
  const holders = `Token holders were served ${served} times out of ${served + failed}${late}.`;
  const left = (until: number): number => Math.ceil(until - elapsed);
  if (elapsed < TIMES.floodFrom)
    return `The flood begins in ${left(TIMES.floodFrom)} s. ${holders}`;
  if (elapsed < TIMES.floodUntil)
    return `Flooding for ${left(TIMES.floodUntil)} s more. ${holders}`;
  const isWaiting = isEngaged && elapsed < TIMES.seconds;
  return `The flood is over.${isWaiting ? ' The gate lets go after 30 quiet seconds.' : ''} ${holders}`;
}
