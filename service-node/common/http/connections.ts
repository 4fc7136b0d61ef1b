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

/** It lasts as long as its socket, so that a request changes no map. */
interface Connection {
  /** Undefined while it has no whole request head. */
  exchange: Exchange | undefined;
  onFinish(): void;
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
  readonly #open = new Map<Socket, Connection>();
  readonly #table: ConnectionTable;
  #busy = 0;
  #awaited = 0;
  #drain: { graceMs: number; resolve(): void } | undefined;

  constructor(table = sharedTable()) {
    this.#table = table;
  }

  get size(): number {
    return this.#open.size;
  }

  /** Requests that a drain waits for. */
  get inFlight(): number {
    return this.#awaited;
  }

  starts(): number[] {
    const exchanges = [...this.#open.values()].flatMap(({ exchange }) => exchange ?? []);
    return exchanges.filter((it) => !it.isEndless).map((it) => it.start);
  }

  add(socket: Socket): void {
    socket.on('close', () => {
      this.#remove(socket);
      this.#checkDrained();
    });
    const connection: Connection = {
      exchange: undefined,
      onFinish: () => {
        if (!this.#endExchange(connection)) return;
        this.#table.finish(socket);
        this.#closeAfterGrace(socket, connection);
      },
    };
    this.#open.set(socket, connection);
    this.#closeAfterGrace(socket, connection);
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
    const connection = this.#open.get(socket);
    if (socket.destroyed || connection === undefined || connection.exchange) return false;
    connection.exchange = { response, isEndless, start: performance.now() };
    this.#busy += 1;
    if (this.#drain) response.shouldKeepAlive = false;
    this.#table.begin(socket, response.req);
    if (!isEndless) this.#awaited += 1;
    response.on('finish', connection.onFinish);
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
      for (const [socket, connection] of this.#open) {
        if (connection.exchange) connection.exchange.response.shouldKeepAlive = false;
        else this.#closeAfterGrace(socket, connection);
      }
      this.#checkDrained();
    });
  }

  destroyAll(): void {
    for (const socket of [...this.#open.keys()]) socket.destroy();
  }

  #remove(socket: Socket): void {
    const connection = this.#open.get(socket);
    if (connection) this.#endExchange(connection);
    this.#open.delete(socket);
  }

  /** Returns whether it had one. */
  #endExchange(connection: Connection): boolean {
    const { exchange } = connection;
    if (exchange === undefined) return false;
    connection.exchange = undefined;
    this.#busy -= 1;
    if (!exchange.isEndless) this.#awaited -= 1;
    return true;
  }

  #closeAfterGrace(socket: Socket, connection: Connection): void {
    if (this.#drain === undefined) return;
    const isIdle = (): boolean => this.#open.has(socket) && connection.exchange === undefined;
    setTimeout(() => isIdle() && socket.destroy(), this.#drain.graceMs).unref();
  }

  #checkDrained(): void {
    if (this.#awaited === 0 && this.#busy === this.#open.size) this.#drain?.resolve();
  }
}
