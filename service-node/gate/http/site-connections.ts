/** Starts each request to the site, on a shared connection or on one of its own. */

import http, { type ClientRequest, type RequestOptions } from 'node:http';
import https from 'node:https';
import { urlToHttpOptions } from 'node:url';
import type { RawHeaders } from './forwarded-headers.js';
import { MAX_HEAD_BYTES } from './response-filter.js';
import { createSiteAgent } from './site-agent.js';
import { type PooledOptions, SitePool } from './site-pool.js';
import { tlsNaming } from './site-tls.js';

/** The filter has the cap, and mending may lengthen a head. */
const maxHeaderSize = 2 * MAX_HEAD_BYTES;

export class SiteConnections {
  readonly #protocol: typeof http | typeof https;
  readonly #address: Pick<RequestOptions, 'socketPath' | 'host' | 'port'>;
  readonly #site: () => string | undefined;
  readonly #pool: SitePool;
  /** Each of its connections carries one request. */
  readonly #unpooled: http.Agent;

  /** `site` gives the one name that the gate serves, if it has one. */
  constructor(url: URL, site: () => string | undefined) {
    const isTls = url.protocol === 'https:';
    this.#protocol = isTls ? https : http;
    this.#site = site;
    const { hostname, port = isTls ? 443 : 80 } = urlToHttpOptions(url);
    const socketPath = url.protocol === 'unix:' && decodeURIComponent(url.pathname);
    this.#address = socketPath ? { socketPath } : { host: hostname, port };
    this.#pool = new SitePool(isTls, this.#address);
    this.#unpooled = createSiteAgent(isTls);
  }

  /** `host` is the value of the `Host` header. */
  alone(options: RequestOptions, host: string | undefined): ClientRequest {
    return this.#start(
      { ...options, ...this.#address, agent: this.#unpooled, maxHeaderSize },
      host,
    );
  }

  /** A GET with no body. */
  shared(
    path: string,
    headers: RawHeaders,
    silenceMs: number,
    host: string | undefined,
  ): ClientRequest {
    // Node takes any object with `addRequest` for an agent.
    const agent = this.#pool as unknown as http.Agent;
    return this.#start({ path, headers, silenceMs, agent, maxHeaderSize }, host);
  }

  close(): void {
    this.#pool.destroy();
    this.#unpooled.destroy();
  }

  #start(options: PooledOptions, host: string | undefined): ClientRequest {
    if (this.#protocol === https) {
      Object.assign(options, tlsNaming(this.#address.host ?? '', host, this.#site()));
    }
    const outgoing = this.#protocol.request(options);
    // Node would silently drop the headers past a count.
    outgoing.maxHeadersCount = 0;
    return outgoing;
  }
}
