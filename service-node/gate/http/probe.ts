/** The gate's own requests to the site, by which it tells whether that has room. */

import type { ClientRequest, RequestOptions } from 'node:http';
import { isOnion } from '../../../sdk-ts/wire/names.js';
import { codeOf } from '../../common/errors.js';
import type { Prober } from '../policy/health.js';
import { outcomeOf } from '../policy/refusals.js';
import type { ProbeOutcome } from '../policy/target.js';
import { NO_NAME } from './request-name.js';
import type { Visit } from './visit.js';

/** The name to ask for. It changes at most once, since another name may lead to another site. */
export class ProbedHost {
  readonly #own: () => string | undefined;
  #seen: { host: string; isOnion: boolean } | undefined;

  constructor(own: () => string | undefined) {
    this.#own = own;
  }

  get name(): string {
    return this.#own() ?? this.#seen?.host ?? NO_NAME;
  }

  note({ request, site }: Visit): void {
    // A health check is likely to come first, and must not choose the name.
    if (site === NO_NAME) return;
    if (this.#seen?.isOnion || (this.#seen && !site.endsWith('.onion'))) return;
    this.#seen = { host: request.headers.host ?? site, isOnion: isOnion(site) };
  }
}

/** `send` makes a request on a connection of its own. */
export function createProber(
  host: ProbedHost,
  send: (options: RequestOptions) => ClientRequest,
): Prober {
  return (path, done) => {
    const headers = { host: host.name, 'user-agent': 'postern-probe', accept: '*/*' };
    const request = send({ path, headers });
    let outcome: ProbeOutcome = 'down';
    let detail: number | string | undefined;
    let isGivenUp = false;
    request.on('response', (response) => {
      detail = response.statusCode ?? 0;
      outcome = outcomeOf(detail);
      // Some sites send their headers before they do the work. Not the whole body, which may never end.
      response.on('error', () => {}).once('data', () => setImmediate(() => request.destroy()));
      response.once('end', () => request.destroy());
    });
    request.on('error', (error) => {
      detail ??= codeOf(error);
    });
    request.once('close', () => isGivenUp || done(outcome, detail)).end();
    return () => {
      isGivenUp = true;
      request.destroy();
    };
  };
}
