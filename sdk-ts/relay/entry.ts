/** A client's link to its first relay. When it breaks or is used up, it is paid for again. */

import { hex } from '@scure/base';
import { anySignal } from '../common/async.js';
import { hasCode, PosternError } from '../errors.js';
import { ALLOWANCE, isSetup } from '../wire/relay.js';
import type { ListedRelay } from '../wire/relay-list.js';
import { dial, type Link, LinkError } from './link.js';
import { askPrice, type EntryOptions, hostClock } from './link-payment.js';
import { entropy, type Hornet, type Identity } from './module.js';

/** A relay that keeps hanging up must not keep a visitor working. */
const MAX_PAYMENTS = 8;
const MAX_WAITING = 1024;

export class Entry {
  readonly relay: ListedRelay;
  /** The client's id. It stays the same on a new link, so that sessions survive. */
  readonly id: Uint8Array;
  /** Aborts when the client closes, or when no link can be had any more. */
  readonly signal: AbortSignal;
  readonly listeners = new Set<(packet: Uint8Array) => void>();
  readonly clock: () => number;
  rttMs = 0;
  readonly #identity: Identity;
  readonly #options: EntryOptions;
  readonly #failed = new AbortController();
  #link: Link | undefined;
  #left = { ...ALLOWANCE };
  #payments = 0;
  /** Packets queued while dialling. Undefined at other times. */
  #waiting: Uint8Array[] | undefined;

  static async open(hornet: Hornet, relay: ListedRelay, options: EntryOptions): Promise<Entry> {
    const entry = new Entry(hornet, relay, options);
    await entry.#dial();
    return entry;
  }

  private constructor(hornet: Hornet, relay: ListedRelay, options: EntryOptions) {
    this.relay = relay;
    this.clock = options.clock ?? hostClock;
    this.#identity = new hornet.Identity(entropy());
    this.id = hornet.idOf(this.#identity.publicKey());
    this.signal = anySignal(options.signal, this.#failed.signal);
    this.#options = { ...options, signal: this.signal };
    this.signal.addEventListener('abort', () => this.#link?.close());
  }

  get isDialling(): boolean {
    return this.#waiting !== undefined;
  }

  send(packet: Uint8Array): void {
    const setups = Number(isSetup(packet));
    const link = this.#link?.isOpen && this.#left.packets > 0 ? this.#link : undefined;
    // Set-ups towards dead relays must not end the sessions that work.
    const isWorthKeeping = link && this.#payments >= MAX_PAYMENTS;
    if (this.#waiting) {
      if (this.#waiting.length < MAX_WAITING) this.#waiting.push(packet);
    } else if (link && this.#left.setups >= setups) {
      this.#left.packets -= 1;
      this.#left.setups -= setups;
      link.send(packet);
    } else if (!isWorthKeeping && !this.signal.aborted) {
      void this.#redial([packet]);
    }
  }

  async #redial(waiting: Uint8Array[]): Promise<void> {
    this.#waiting = waiting;
    try {
      await this.#dial();
    } catch (error) {
      // While the relay is down, what waited is lost, and whoever resends it dials again.
      waiting.length = 0;
      if (!hasCode(error, 'network')) this.#failed.abort(error);
    }
    this.#waiting = undefined;
    for (const packet of waiting) this.send(packet);
  }

  async #dial(options = this.#options): Promise<void> {
    const { url, key } = this.relay;
    const origin = new URL(url);
    if (this.#payments >= MAX_PAYMENTS) {
      throw new PosternError('no-route', `the relay ${origin.host} has been paid too many times`);
    }
    const pay = await askPrice(this.relay, options);
    this.#payments += 1;
    const call = { ...options, identity: this.#identity, origin, key: hex.decode(key), pay };
    const dialled = await dial(call).catch((error: unknown) => {
      if (!(options.takeToken && error instanceof LinkError && error.isTokenRefused)) throw error;
    });
    // The token may be stale, or the gate that checks it busy or down.
    if (dialled === undefined) return this.#dial({ ...options, takeToken: undefined });
    const { link, rttMs } = dialled;
    link.onPacket = (packet) => {
      for (const listener of this.listeners) listener(packet);
    };
    this.#link?.close();
    [this.#link, this.rttMs, this.#left] = [link, rttMs, { ...ALLOWANCE }];
    if (this.signal.aborted) link.close();
  }
}
