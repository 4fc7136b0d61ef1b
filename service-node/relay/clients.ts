/** The clients that have this relay as their entry, each on a link that it has paid for. */

import type { Link } from '../../sdk-ts/relay/link.js';
import {
  ALLOWANCE,
  isGoingOut,
  isSetup,
  LONGEST_SESSION_SECONDS,
  PACKET_KINDS,
} from '../../sdk-ts/wire/relay.js';

const MAX_CLIENTS = 1024;
const MAX_BUFFERED_BYTES = 256 * 1024;
/** More than a link needs to stay alive for as long as it may. */
const IDLE_PACKETS = 64;

export class Clients {
  readonly #links = new Map<string, Link>();
  readonly #take: (packet: Uint8Array) => void;
  readonly #capacity: number;

  constructor(take: (packet: Uint8Array) => void, capacity = MAX_CLIENTS) {
    this.#take = take;
    this.#capacity = capacity;
  }

  /** When there is no room the oldest goes, so that holding a place is no cheaper than taking one. */
  attach(id: string, link: Link): void {
    this.#links.get(id)?.close();
    const [oldest] = this.#links.values();
    if (this.#links.size >= this.#capacity) oldest?.close();
    this.#links.set(id, link);

    const timer = setTimeout(() => link.close(), LONGEST_SESSION_SECONDS * 1000);
    const left = { ...ALLOWANCE, idle: IDLE_PACKETS };
    link.maxBufferedBytes = MAX_BUFFERED_BYTES;
    link.onClose = () => {
      clearTimeout(timer);
      this.#links.delete(id);
    };
    link.onPacket = (packet) => {
      const isIdle = packet[0] === PACKET_KINDS.idle;
      left[isIdle ? 'idle' : 'packets'] -= 1;
      left.setups -= Number(isSetup(packet));
      if (Math.min(left.idle, left.packets, left.setups) < 0) link.close();
      else if (isGoingOut(packet)) this.#take(packet);
    };
  }

  /** Only answers: a client is no relay, so nothing may be routed through one. */
  send(id: string, packet: Uint8Array): void {
    if (!isGoingOut(packet)) this.#links.get(id)?.send(packet);
  }

  close(): void {
    for (const link of this.#links.values()) link.close();
  }
}
