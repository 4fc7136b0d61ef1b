/** Keeps Node from putting the host's clock in the responses of a server that has a gate. */

import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { Server, ServerResponse } from 'node:http';

const CHANNEL = 'http.server.request.start';

export class UndatedServers {
  readonly #servers = new WeakSet<Server>();

  /** Node answers some requests itself, such as one without `Host`, and only this channel sees those. */
  readonly #onRequest = (message: unknown): void => {
    const { server, response } = message as { server: Server; response: ServerResponse };
    if (this.#servers.has(server)) response.sendDate = false;
  };

  constructor() {
    subscribe(CHANNEL, this.#onRequest);
  }

  /** For this response, and all that its server sends later. */
  cover(response: ServerResponse): void {
    response.sendDate = false;
    const { server } = response.req.socket as { server?: Server };
    if (server) this.#servers.add(server);
  }

  close(): void {
    unsubscribe(CHANNEL, this.#onRequest);
  }
}
