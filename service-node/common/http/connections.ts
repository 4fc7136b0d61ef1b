/** A listener's open connections, and when a drain is over. */

import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { ConnectionTable } from './connection-table.js';
import { connectionCap } from './open-files.js';

interface Exchange {
  response: ServerResponse;
  /** An event stream or a WebSocket, which no drain could wait out. */
  isEndless: boolean;
  start: number;
}

const tables = new WeakMap<Socket, ConnectionTable>();
let tableOfProcess: ConnectionTable | undefined;

/**
 * Says whose request a connection carries. Rank 0 is a stranger's, and gives way first.
 * It does nothing to a socket that is not from one of our listeners.
 */
export function rankConnection(socket: Socket, rank: number, flow: object | string): void {
  tables.get(socket)?.rank(socket, rank, flow);
}

/** The limit on open files is the process's, so its listeners share one table. */
function sharedTable(): ConnectionTable {
  tableOfProcess ??= new ConnectionTable(connectionCap());
  return tableOfProcess;
}

export class Connections {
  /** Those with no whole request head. */
  readonly #idle = new Set<Socket>();
  readonly #busy = new Map<Socket, Exchange>();
  readonly #table: ConnectionTable;
  #awaited = 0;
  #drain: { graceMs: number; resolve(): void } | undefined;

  constructor(table = sharedTable()) {
    this.#table = table;
  }

  get size(): number {
    return this.#idle.size + this.#busy.size;
  }

  /** Requests that a drain waits for. */
  get inFlight(): number {
    return this.#awaited;
  }

  starts(): number[] {
    return [...this.#busy.values()].filter((it) => !it.isEndless).map((it) => it.start);
  }

  add(socket: Socket): void {
    socket.on('close', () => {
      this.#remove(socket);
      this.#checkDrained();
    });
    this.#addIdle(socket);
    tables.set(socket, this.#table);
    this.#table.add(socket);
  }

  /** Requests on a connection with TLS know only the socket that wraps the one that was accepted. */
  replace(accepted: Socket, wrapper: Socket): void {
    this.#remove(accepted);
    this.#table.remove(accepted);
    this.add(wrapper);
  }

  /** Its PROXY line has been read. */
  noteCircuit(socket: Socket): void {
    this.#table.noteCircuit(socket);
  }

  /** Returns false if the connection has been given up, so that the request must not be served. */
  begin(response: ServerResponse, isEndless: boolean): boolean {
    const { socket } = response.req;
    if (socket.destroyed || !this.#idle.delete(socket)) return false;
    this.#busy.set(socket, { response, isEndless, start: performance.now() });
    if (this.#drain) response.shouldKeepAlive = false;
    this.#table.begin(socket, response.req);
    if (!isEndless) this.#awaited += 1;
    response.on('finish', () => {
      if (!this.#remove(socket)) return;
      this.#table.finish(socket);
      this.#addIdle(socket);
    });
    this.#checkDrained();
    return true;
  }

  /**
   * Each connection ends with its next response. An idle one is closed after `graceMs`, since a
   * request may be on its way. Resolves when only endless responses are left.
   */
  drain(graceMs: number): Promise<void> {
    return new Promise((resolve) => {
      this.#drain = { graceMs, resolve };
      for (const socket of this.#idle) this.#addIdle(socket);
      for (const { response } of this.#busy.values()) response.shouldKeepAlive = false;
      this.#checkDrained();
    });
  }

  destroyAll(): void {
    for (const socket of [...this.#idle, ...this.#busy.keys()]) socket.destroy();
  }

  #remove(socket: Socket): boolean {
    const exchange = this.#busy.get(socket);
    if (exchange === undefined) return this.#idle.delete(socket);
    if (!exchange.isEndless) this.#awaited -= 1;
    return this.#busy.delete(socket);
  }

  #addIdle(socket: Socket): void {
    this.#idle.add(socket);
    if (this.#drain === undefined) return;
    setTimeout(() => this.#idle.has(socket) && socket.destroy(), this.#drain.graceMs).unref();
  }

  #checkDrained(): void {
    if (this.#awaited === 0 && this.#idle.size === 0) this.#drain?.resolve();
  }
}
