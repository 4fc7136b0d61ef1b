/** Counts what reaches the site. On this thread, only the temporary gates make requests. */

import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { ClientRequest } from 'node:http';
import { HEADERS } from '../../../sdk-ts/wire/names.js';

const CHANNEL = 'http.client.request.start';

/** The gate's probes are counted too. */
export interface SiteLoad {
  requests: number;
  mostAtOnce: number;
}

export class SiteMeter {
  /** Whether a response showed that the "site" is another gate. */
  hasMetGate = false;
  #open = 0;
  #load: SiteLoad = { requests: 0, mostAtOnce: 0 };

  constructor() {
    subscribe(CHANNEL, this.#onRequest);
  }

  /** What has come since the last call. */
  take(): SiteLoad {
    const load = this.#load;
    this.#load = { requests: 0, mostAtOnce: 0 };
    return load;
  }

  close(): void {
    unsubscribe(CHANNEL, this.#onRequest);
  }

  readonly #onRequest = (message: unknown): void => {
    const { request } = message as { request: ClientRequest };
    // Not before it is sent, since the connection may be refused.
    request.once('finish', () => {
      if (request.destroyed) return;
      this.#open += 1;
      this.#load.requests += 1;
      this.#load.mostAtOnce = Math.max(this.#load.mostAtOnce, this.#open);
      request.once('close', () => this.#open--);
    });
    request.once('response', ({ headers }) => {
      const offersTokens = /^PrivateToken /i.test(headers['www-authenticate'] ?? '');
      if (offersTokens || HEADERS.refusal in headers) this.hasMetGate = true;
    });
  };
}
