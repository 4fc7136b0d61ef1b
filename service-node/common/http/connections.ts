/** A listener's open connections: which gives way at the cap, and when a drain is over. */

import { readFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { type Stopwatch, systemStopwatch } from '../clock.js';

const MAX_CONNECTIONS = 16_384;
/** A visitor who keeps a request waiting, and moves less than this, is as good as idle. */
const TRICKLE = { bytes: 1024, ms: 10_000 };

interface Exchange {
  response: ServerResponse;
  /** An event stream or a WebSocket, which no drain could wait out. */
  isEndless: boolean;
  checkedAt: number;
  bytes: number;
}

export class Connections {
  /** Those with no whole request head, longest idle first. A partial head counts as idle. */
  readonly #idle = new Set<Socket>();
  /** Longest unchecked first. */
  readonly #busy = new Map<Socket, Exchange>();
  readonly #cap: number;
  readonly #stopwatch: Stopwatch;
  #awaited = 0;
  #onDrained: (() => void) | undefined;

  constructor(cap = usualCap(), stopwatch = systemStopwatch) {
    this.#cap = cap;
    this.#stopwatch = stopwatch;
  }

  /** Requests that a drain waits for. */
  get inFlight(): number {
    return this.#awaited;
  }

  /** Returns false if there is no room, because every other connection is being served. */
  add(socket: Socket): boolean {
    if (this.#idle.size + this.#busy.size >= this.#cap) {
      const oldest = this.#trickling() ?? this.#idle.values().next().value;
      if (oldest === undefined) return false;
      this.#remove(oldest);
      oldest.destroy();
    }
    this.#idle.add(socket.on('close', () => this.#remove(socket)));
    return true;
  }

  /** Returns false if the connection has been given up, so that the request must not be served. */
  begin(response: ServerResponse, isEndless: boolean): boolean {
    const { socket } = response.req;
    if (!this.#idle.delete(socket)) return false;
    const checkedAt = this.#stopwatch();
    this.#busy.set(socket, { response, isEndless, checkedAt, bytes: bytesMoved(socket) });
    if (!isEndless) this.#awaited += 1;
    response.on('finish', () => {
      if (!this.#remove(socket)) return;
      if (this.#onDrained) socket.destroySoon();
      else this.#idle.add(socket);
    });
    return true;
  }

  /** Closes the idle now and the others as they finish. Resolves when only endless responses are left. */
  drain(): Promise<void> {
    return new Promise((resolve) => {
      this.#onDrained = resolve;
      for (const socket of this.#idle) socket.destroy();
      this.#idle.clear();
      for (const { response } of this.#busy.values()) response.shouldKeepAlive = false;
      if (this.#awaited === 0) resolve();
    });
  }

  destroyAll(): void {
    for (const socket of [...this.#idle, ...this.#busy.keys()]) socket.destroy();
  }

  #remove(socket: Socket): boolean {
    const exchange = this.#busy.get(socket);
    if (exchange === undefined) return this.#idle.delete(socket);
    if (!exchange.isEndless && --this.#awaited === 0) this.#onDrained?.();
    return this.#busy.delete(socket);
  }

  /** Checks one at a time, so that a newcomer costs the same however many there are. */
  #trickling(): Socket | undefined {
    const [socket, exchange] = this.#busy.entries().next().value ?? [];
    const now = this.#stopwatch();
    if (!socket || !exchange || now - exchange.checkedAt < TRICKLE.ms) return undefined;
    const { complete, readableLength } = exchange.response.req;
    const waitsOnVisitor = socket.writableLength > 0 || (!complete && readableLength === 0);
    const bytes = bytesMoved(socket);
    const least = (TRICKLE.bytes * (now - exchange.checkedAt)) / TRICKLE.ms;
    if (waitsOnVisitor && bytes - exchange.bytes < least) return socket;
    this.#busy.delete(socket);
    this.#busy.set(socket, Object.assign(exchange, { checkedAt: now, bytes }));
    return undefined;
  }
}

function bytesMoved(socket: Socket): number {
  return socket.bytesRead + socket.bytesWritten - socket.writableLength;
}

/** Out of file descriptors, it is the newcomer that is dropped. Half are left for the site's side. */
function usualCap(): number {
  try {
    const files = /^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'utf8'))?.[1];
    return Math.min(MAX_CONNECTIONS, Math.floor(Number(files ?? Infinity) / 2));
  } catch {
    return MAX_CONNECTIONS;
  }
}
