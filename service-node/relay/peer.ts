/** Another relay in the list: the link that we dial to it, and those that it dials to us. */

import { createHmac, timingSafeEqual } from 'node:crypto';
import { hex } from '@scure/base';
import { messageOf } from '../../sdk-ts/errors.js';
import type { SocketTransport } from '../../sdk-ts/net/transport.js';
import { dial, type Link } from '../../sdk-ts/relay/link.js';
import type { Identity } from '../../sdk-ts/relay/module.js';
import { isSetup } from '../../sdk-ts/wire/relay.js';
import type { ListedRelay } from '../../sdk-ts/wire/relay-list.js';
import type { Clock } from '../common/clock.js';
import type { Log } from '../common/log.js';
import { TokenBucket } from '../common/token-bucket.js';

export interface PeerDeps {
  identity: Identity;
  /** Ours, in hexadecimal. */
  id: string;
  createTransport(): SocketTransport;
  take(packet: Uint8Array): void;
  setupsPerSecond: number;
  clock: Clock;
  log: Log;
}

export const STEP_SECONDS = 300;
const MAX_WAITING = 256;
const REDIAL_MS = 500;
/** One is in use. The others may be dead ones that have not timed out yet. */
const MAX_INCOMING = 3;

export class Peer {
  readonly relay: ListedRelay;
  readonly #deps: PeerDeps;
  readonly #voucherKey: Uint8Array;
  readonly #setups: TokenBucket;
  readonly #hellos = new TokenBucket({ perSecond: 2, burst: 10 });
  readonly #incoming = new Set<Link>();
  #dialling: AbortController | undefined;
  #outgoing: Link | undefined;
  /** There only while dialling. */
  #waiting: Uint8Array[] | undefined;
  #redialAt = 0;

  constructor(relay: ListedRelay, deps: PeerDeps) {
    this.relay = relay;
    this.#deps = deps;
    this.#voucherKey = deps.identity.voucherKey(hex.decode(relay.key));
    const rate = deps.setupsPerSecond;
    this.#setups = new TokenBucket({ perSecond: rate, burst: rate });
  }

  send(packet: Uint8Array): void {
    if (this.#outgoing?.isOpen) {
      this.#outgoing.send(packet);
    } else if (this.#waiting) {
      if (this.#waiting.length < MAX_WAITING) this.#waiting.push(packet);
    } else if (performance.now() >= this.#redialAt) {
      void this.#dial([packet]);
    }
  }

  /** Costs one hash, where the handshake that follows costs four X25519. */
  vouchesFor(hello: Uint8Array, step: number, mac: Uint8Array): boolean {
    const isTimely = Math.abs(step - this.#step()) <= 1;
    return isTimely && timingSafeEqual(mac, this.#mac(hello, step)) && this.#hellos.take();
  }

  attach(link: Link): void {
    this.#incoming.add(link);
    link.onClose = () => this.#incoming.delete(link);
    link.onPacket = (packet) => {
      // Its clients have paid it, and not us, so only a rate bounds what it can cost.
      if (!isSetup(packet) || this.#setups.take()) this.#deps.take(packet);
    };
    const [oldest] = this.#incoming;
    if (this.#incoming.size > MAX_INCOMING) oldest?.close();
  }

  close(): void {
    this.#dialling?.abort();
    for (const link of [this.#outgoing, ...this.#incoming]) link?.close();
  }

  async #dial(waiting: Uint8Array[]): Promise<void> {
    const { identity, id, createTransport, log } = this.#deps;
    this.#dialling = new AbortController();
    const { signal } = this.#dialling;
    const pay = (hello: Uint8Array, step = this.#step()): string =>
      `relay ${id} ${step} ${hex.encode(this.#mac(hello, step))}`;
    this.#waiting = waiting;
    try {
      const [origin, key] = [new URL(this.relay.url), hex.decode(this.relay.key)];
      const { link } = await dial({
        identity,
        origin,
        key,
        carrier: createTransport(),
        signal,
        pay,
      });
      this.#outgoing = link;
      if (signal.aborted) link.close();
      for (const packet of waiting) link.send(packet);
    } catch (error) {
      if (!signal.aborted) log(messageOf(error));
    }
    this.#waiting = undefined;
    this.#redialAt = performance.now() + REDIAL_MS;
  }

  #step(): number {
    return Math.floor(this.#deps.clock() / STEP_SECONDS);
  }

  #mac(hello: Uint8Array, step: number): Buffer {
    return createHmac('sha256', this.#voucherKey).update(hello).update(String(step)).digest();
  }
}
