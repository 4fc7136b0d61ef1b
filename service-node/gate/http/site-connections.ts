/** The gate's connections to the site: opening them, filtering what they read, and reusing them. */

import http, { type ClientRequest, type RequestOptions } from 'node:http';
import https from 'node:https';
import type { Duplex } from 'node:stream';
import { urlToHttpOptions } from 'node:url';
import { KEPT_BACK } from '../../common/http/open-files.js';
import { MAX_HEAD_BYTES, ResponseFilter } from './response-filter.js';
import { ResponseFlaw } from './response-head.js';
import { type TlsNaming, tlsNaming } from './site-tls.js';

/**
 * Under the five seconds after which common servers close an idle connection. It is no whole number
 * of seconds, since Node would not start the timer of a request that has the same limit.
 */
const IDLE_CONNECTION_MS = 3900;

/** No filter means that the connection is idle. */
const readers = new WeakMap<Duplex, { filter: ResponseFilter | undefined }>();

export class SiteConnections {
  readonly #protocol: typeof http | typeof https;
  readonly #address: Pick<RequestOptions, 'socketPath' | 'hostname' | 'port'>;
  readonly #site: () => string | undefined;
  readonly #pooled: http.Agent;
  /** Each of its connections carries one request. */
  readonly #unpooled: http.Agent;

  /** `site` gives the one name that the gate serves, if it has one. */
  constructor(url: URL, site: () => string | undefined) {
    this.#protocol = url.protocol === 'https:' ? https : http;
    this.#site = site;
    const { hostname, port } = urlToHttpOptions(url);
    const socketPath = url.protocol === 'unix:' && decodeURIComponent(url.pathname);
    this.#address = socketPath ? { socketPath } : { hostname, port };
    const Agent = this.#protocol === https ? TlsAgent : http.Agent;
    this.#pooled = filtering(new Agent({ keepAlive: true, timeout: IDLE_CONNECTION_MS }));
    this.#unpooled = filtering(new Agent());
  }

  /** It adds to `options`. `host` is the value of their `Host` header. */
  request(options: RequestOptions, host: string | undefined, isShared: boolean): ClientRequest {
    Object.assign(options, this.#address);
    options.agent = isShared ? this.#pooled : this.#unpooled;
    // The filter has the cap, and mending may lengthen a head.
    options.maxHeaderSize = 2 * MAX_HEAD_BYTES;
    if (this.#protocol === https) {
      Object.assign(options, tlsNaming(this.#address.hostname ?? '', host, this.#site()));
    }
    const outgoing = this.#protocol.request(options);
    // Node would silently drop the headers past a count.
    outgoing.maxHeadersCount = 0;
    return outgoing;
  }

  close(): void {
    this.#pooled.destroy();
    this.#unpooled.destroy();
  }
}

class TlsAgent extends https.Agent {
  override getName(options: https.RequestOptions & Partial<TlsNaming> = {}): string {
    return `${super.getName(options)}:${options.checkedFor}`;
  }
}

function filtering(agent: http.Agent): http.Agent {
  const { createConnection, keepSocketAlive, reuseSocket } = agent;
  agent.createConnection = (options, done) => {
    const socket = createConnection.call(agent, options, done);
    if (socket) filterReads(socket, options.method?.toUpperCase() ?? 'GET');
    return socket;
  };
  agent.keepSocketAlive = (socket) => {
    const reader = readers.get(socket);
    if (!reader?.filter?.isClean || countIdle(agent) >= KEPT_BACK.idleToSite) return false;
    reader.filter = undefined;
    return keepSocketAlive.call(agent, socket);
  };
  agent.reuseSocket = (socket, request) => {
    const reader = readers.get(socket);
    if (reader) reader.filter = new ResponseFilter(request.method);
    reuseSocket.call(agent, socket, request);
  };
  return agent;
}

/** Node's own cap is for each TLS name, and a stranger can think of any number of those. */
function countIdle({ freeSockets }: http.Agent): number {
  let count = 0;
  for (const name in freeSockets) count += freeSockets[name]?.length ?? 0;
  return count;
}

/** Whatever a socket reads goes through its `push`, so this costs no second stream. */
function filterReads(socket: Duplex, method: string): void {
  const reader: { filter: ResponseFilter | undefined } = { filter: new ResponseFilter(method) };
  readers.set(socket, reader);
  const { push } = socket;
  const giveUp = (flaw?: ResponseFlaw): boolean => {
    socket.destroy(flaw);
    return false;
  };
  socket.push = (bytes: Buffer | null) => {
    const { filter } = reader;
    // Nobody has asked, so the site is closing or is out of step.
    if (filter === undefined) return giveUp();
    if (bytes === null) {
      if (filter.isInsideHead) return giveUp(new ResponseFlaw('it ends inside its head'));
      return push.call(socket, null);
    }
    const passed = filter.take(bytes);
    const wantsMore = passed.length === 0 || push.call(socket, passed);
    return filter.flaw ? giveUp(filter.flaw) : wantsMore;
  };
}
