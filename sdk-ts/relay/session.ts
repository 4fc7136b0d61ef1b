/** A pair of paths to one relay (HORNET, sections 4.3 and 4.4). The relays hold no state for it. */

import { untilAborted } from '../common/async.js';
import { PosternError } from '../errors.js';
import { PACKET_KINDS } from '../wire/relay.js';
import type { ListedRelay } from '../wire/relay-list.js';
import type { Entry } from './entry.js';
import { type Channel, entropy, type Hornet, type Session as Paths } from './module.js';
import type { PathSelector } from './path-selector.js';
import { RetransmissionTimer } from './retransmission.js';

const FIRST_WAIT_MS = 200;

interface SessionDeps {
  hornet: Hornet;
  pathSelector: PathSelector;
  entry: Entry;
  hops: number;
}

export class Session {
  /** Where answers go. */
  readonly address: Uint8Array;
  /** With the relay at the end. */
  readonly channel: Channel;
  readonly signal: AbortSignal;
  /** Unix seconds. */
  readonly expires: number;
  readonly rttMs: number;
  readonly clock: () => number;
  readonly #entry: Entry;
  readonly #paths: Paths;

  /** Tries other middles until a set-up comes back. One that is merely late still counts. */
  static async open(deps: SessionDeps, exit: ListedRelay): Promise<Session> {
    const { hornet, pathSelector, entry, hops } = deps;
    const backoff = new RetransmissionTimer(hops * entry.rttMs, FIRST_WAIT_MS);
    const listeners: ((packet: Uint8Array) => void)[] = [];
    let timer: ReturnType<typeof setTimeout> | undefined;

    const opening = new Promise<Session>((resolve, reject) => {
      const attempt = (): void => {
        const [now, sentAt] = [entry.clock(), performance.now()];
        const paths = pathSelector.paths(hornet, entry.relay, exit, now);
        const setup = new hornet.Setup(...paths, entry.id, now, entropy());
        const listener = (packet: Uint8Array): void => {
          const found = packet[0] === PACKET_KINDS.setupBack && setup.finish(packet, entropy());
          if (!found) return;
          resolve(new Session(entry, found, hornet.expiryAt(now), performance.now() - sentAt));
        };
        listeners.push(listener);
        entry.listeners.add(listener);
        entry.send(setup.packet());
      };
      const tick = (): void => {
        try {
          if (backoff.isExhausted) throw unanswered(exit);
          // Set-ups made while a link is being paid for would only use the new one up.
          if (!entry.isDialling) attempt();
          timer = setTimeout(tick, backoff.next());
        } catch (error) {
          reject(error);
        }
      };
      tick();
    });
    return untilAborted(opening, entry.signal).finally(() => {
      clearTimeout(timer);
      for (const listener of listeners) entry.listeners.delete(listener);
    });
  }

  private constructor(entry: Entry, paths: Paths, expires: number, rttMs: number) {
    this.#entry = entry;
    this.#paths = paths;
    this.address = paths.address();
    this.channel = paths.channel();
    this.signal = entry.signal;
    this.expires = expires;
    this.rttMs = rttMs;
    this.clock = entry.clock;
  }

  /** With `nested`, the relay at the end sends it on to that address. */
  send(payload: Uint8Array, nested?: Uint8Array): void {
    this.#entry.send(this.#paths.send(payload, nested, entropy()));
  }

  /** Until the returned function is called. What came for another session arrives as noise. */
  listen(onPayload: (payload: Uint8Array) => void): () => void {
    const listener = (packet: Uint8Array): void => {
      if (packet[0] === PACKET_KINDS.dataBack) onPayload(this.#paths.receive(packet));
    };
    this.#entry.listeners.add(listener);
    return () => this.#entry.listeners.delete(listener);
  }
}

function unanswered({ url }: ListedRelay): PosternError {
  const causes = "it or too many others are down, or this computer's clock is wrong";
  return new PosternError('network', `no path leads to the relay ${new URL(url).host}: ${causes}`);
}
