/**
 * The connections to the site that are used again. Node's agent opens them, but does not keep them:
 * for each request it would copy the options twice, rebuild its tables and make two timers.
 */

import type { Agent, ClientRequest, IncomingMessage, RequestOptions } from 'node:http';
import type { Socket } from 'node:net';
import { KEPT_BACK } from '../../common/http/open-files.js';
import { ResponseFilter } from './response-filter.js';
import { createSiteAgent, type Reader } from './site-agent.js';
import type { TlsNaming } from './site-tls.js';

/** Under the five seconds after which common servers close an idle connection. */
const IDLE_MS = 3900;
/** How long before the time that a site announces its connection is given up. */
const MARGIN_MS = 1000;
const ANNOUNCED_SECONDS = /^timeout=(\d+)/;

export type PooledOptions = RequestOptions &
  Partial<TlsNaming> & {
    /** In place of `timeout`, with which Node would stop the connection's timer after each response. */
    silenceMs?: number | undefined;
  };

/** What Node's client uses of an agent and a request, but does not declare. */
type Opener = Agent & { addRequest(request: ClientRequest, options: RequestOptions): void };
type Request = ClientRequest & { res?: IncomingMessage | null };

interface Connection {
  readonly socket: Socket & { _httpMessage?: Request | null };
  readonly reader: Reader;
  /** One that was checked for one TLS name must not serve another. */
  readonly name: string;
  idleTimer: NodeJS.Timeout | undefined;
  idleMs: number;
}

/** It stands in for the `agent` of a request, which then gets `timeout` after `silenceMs`. */
export class SitePool {
  readonly keepAlive = true;
  readonly #opener: Opener;
  readonly #address: RequestOptions;
  /** The latest last, and taken first, so that those beyond the need expire. */
  readonly #idle: Connection[] = [];

  constructor(isTls: boolean, address: RequestOptions) {
    this.#address = address;
    this.#opener = createSiteAgent(isTls, { keepAlive: true }, (socket, reader, options) =>
      this.#adopt(socket as Socket, reader, options),
    ) as Opener;
    // It goes on taking them for busy, and so ends the idle ones too when it is destroyed.
    this.#opener.removeAllListeners('free');
  }

  addRequest(request: ClientRequest, options: PooledOptions): void {
    const connection = this.#take(this.#nameFor(options));
    if (connection === undefined) {
      this.#opener.addRequest(request, { ...options, ...this.#address });
      return;
    }
    const { socket, reader } = connection;
    const { silenceMs = 0 } = options;
    reader.filter = new ResponseFilter(request.method);
    // Otherwise writing the request starts the timer afresh.
    if (socket.timeout !== silenceMs) socket.setTimeout(silenceMs);
    request.reusedSocket = true;
    request.onSocket(socket.ref());
  }

  destroy(): void {
    this.#opener.destroy();
  }

  #nameFor({ servername, checkedFor }: PooledOptions): string {
    return checkedFor === undefined ? '' : `${servername} ${checkedFor}`;
  }

  #take(name: string): Connection | undefined {
    const idle = this.#idle;
    const at = idle.findLastIndex((it) => it.name === name && it.socket.writable);
    if (at === -1) return undefined;
    return at === idle.length - 1 ? idle.pop() : idle.splice(at, 1)[0];
  }

  #adopt(socket: Connection['socket'], reader: Reader, options: PooledOptions): void {
    const name = this.#nameFor(options);
    const connection: Connection = { socket, reader, name, idleTimer: undefined, idleMs: 0 };
    socket.setTimeout(options.silenceMs ?? 0);
    socket.on('timeout', () => socket._httpMessage?.emit('timeout'));
    // A request has a listener of its own. An idle connection just closes.
    socket.on('error', () => {});
    socket.on('free', () => this.#keep(connection) || socket.destroy());
    socket.on('close', () => {
      clearTimeout(connection.idleTimer);
      const at = this.#idle.indexOf(connection);
      if (at !== -1) this.#idle.splice(at, 1);
    });
  }

  /** Returns false if it must not be used again. */
  #keep(connection: Connection): boolean {
    const { socket, reader } = connection;
    const request = socket._httpMessage;
    const isSound = socket.writable && request?.shouldKeepAlive && reader.filter?.isClean;
    if (!isSound || this.#idle.length >= KEPT_BACK.idleToSite) return false;
    const idleMs = idleLimitMs(request.res?.headers['keep-alive']?.toString());
    if (idleMs <= 0) return false;
    reader.filter = undefined;
    socket._httpMessage = null;
    socket.unref();
    this.#idle.push(connection);
    if (connection.idleMs === idleMs) {
      connection.idleTimer?.refresh();
    } else {
      clearTimeout(connection.idleTimer);
      connection.idleMs = idleMs;
      connection.idleTimer = setTimeout(closeIfIdle, idleMs, connection).unref();
    }
    return true;
  }
}

function closeIfIdle({ socket, reader }: Connection): void {
  if (reader.filter === undefined) socket.destroy();
}

/** `keepAlive` is the header of the site's last response. */
function idleLimitMs(keepAlive = ''): number {
  const seconds = ANNOUNCED_SECONDS.exec(keepAlive)?.[1];
  return seconds === undefined ? IDLE_MS : Math.min(IDLE_MS, 1000 * Number(seconds) - MARGIN_MS);
}
