/** Hands requests to this companion's own directory and issuer, on the routes that clients use. */

import { once } from 'node:events';
import { type ClientRequest, request as httpRequest, type IncomingMessage } from 'node:http';
import { connect, type Socket } from 'node:net';
import { readCapped } from '../../sdk-ts/common/read-capped.js';
import { messageOf } from '../../sdk-ts/errors.js';
import { passIn } from '../../sdk-ts/wire/cookies.js';
import { DIRECTORY_ROUTES, queryRoute } from '../../sdk-ts/wire/directory.js';
import { ENCLAVE_ROUTES } from '../../sdk-ts/wire/enclave.js';
import { MAX_RESPONSE_BYTES } from '../../sdk-ts/wire/frames.js';
import { HEADERS, PASS_COOKIE, ROUTES } from '../../sdk-ts/wire/names.js';
import { TOKEN_REFUSED } from '../../sdk-ts/wire/relay.js';
import {
  CARRIED_BACK,
  carried,
  type RelayedRequest,
  type RelayedResponse,
  textResponse,
} from '../../sdk-ts/wire/relay-http.js';
import { RING_ROUTES } from '../../sdk-ts/wire/ring.js';
import type { Endpoint } from '../common/http/endpoint.js';
import { headerOf } from '../common/http/request.js';
import type { Log } from '../common/log.js';

export const SERVICES = ['directory', 'issuer'] as const;
export type Service = (typeof SERVICES)[number];

export interface DeliveryOptions extends Partial<Record<Service, Endpoint | undefined>> {
  /** Those that expect a PROXY line. */
  proxyProtocol?: readonly Service[] | undefined;
}

const ISSUER_ROUTES = [
  `GET ${ROUTES.directory}`,
  `GET ${ROUTES.work}`,
  `GET ${ROUTES.pass}`,
  `POST ${ROUTES.issue}`,
];
/** Stand for any digest or layout in a route's query. */
const [DIGEST, LAYOUT] = ['0'.repeat(64), '0'.repeat(40)];
const CLIENT_ROUTES = {
  issuer: new Set(ISSUER_ROUTES),
  directory: new Set([
    // A directory may have a gate of its own.
    ...ISSUER_ROUTES,
    `GET ${DIRECTORY_ROUTES.layout}`,
    `POST ${DIRECTORY_ROUTES.query}`,
    `POST ${queryRoute()}`,
    `POST ${DIRECTORY_ROUTES.query}?layout=${LAYOUT}`,
    `POST ${DIRECTORY_ROUTES.publish}`,
    `POST ${DIRECTORY_ROUTES.commit}`,
    `GET ${RING_ROUTES.list}`,
    `GET ${RING_ROUTES.offers}?database=${DIGEST}`,
    `GET ${RING_ROUTES.index}?snapshot=${DIGEST}`,
    `POST ${RING_ROUTES.query}?snapshot=${DIGEST}`,
    `GET ${ENCLAVE_ROUTES.attestation}`,
    `POST ${ENCLAVE_ROUTES.lookup}`,
    `POST ${ENCLAVE_ROUTES.upload}`,
  ]),
};
const MAX_AT_ONCE = 64;
const TIMEOUT_MS = 170_000;

export class Delivery {
  readonly #options: DeliveryOptions;
  readonly #log: Log;
  /** Each has its own cap, so that forged tokens cannot hold up those who have paid. */
  readonly #lanes = { requests: new Set<ClientRequest>(), tokens: new Set<ClientRequest>() };

  constructor(options: DeliveryOptions, log: Log) {
    this.#options = options;
    this.#log = log;
  }

  /** `sites` has the name under which each service is known. */
  async deliver(
    request: RelayedRequest,
    sites: Partial<Record<Service, string | undefined>>,
  ): Promise<RelayedResponse> {
    const { method, path, site, headers, body } = request;
    const route = `${method} ${path.replace(/(?<==)[0-9a-f]+$/, (it) => '0'.repeat(it.length))}`;
    const service = SERVICES.find((it) => sites[it] === site && CLIENT_ROUTES[it].has(route));
    if (service === undefined) return textResponse(403, 'This relay does not deliver there.');
    const { cookie } = headers;
    const hasOtherCookie = cookie && !cookie.trimStart().startsWith(`${PASS_COOKIE}=`);
    if ((method === 'GET' && body.length > 0) || hasOtherCookie) {
      return textResponse(400, 'No Postern client sends such a request.');
    }
    return this.#send(service, request, this.#lanes.requests);
  }

  /** The gate keeps the spent set, so a token is as good here as there, and only once. */
  async spend(token: string, site: string | undefined): Promise<string | undefined> {
    if (site === undefined) return 'this relay takes no tokens';
    const headers = { [HEADERS.token]: token };
    const request = { site, path: ROUTES.pass, headers, body: new Uint8Array() };
    const response = await this.#send('issuer', { ...request, method: 'POST' }, this.#lanes.tokens);
    if (response.status === 204) return undefined;
    return `${TOKEN_REFUSED}: ${response.headers[HEADERS.refusal] ?? response.status}`;
  }

  close(): void {
    for (const outgoing of [...this.#lanes.requests, ...this.#lanes.tokens]) outgoing.destroy();
  }

  async #send(
    service: Service,
    request: RelayedRequest,
    lane: Set<ClientRequest>,
  ): Promise<RelayedResponse> {
    if (lane.size >= MAX_AT_ONCE) return textResponse(503, 'The relay is too busy.');
    try {
      const endpoint = this.#options[service];
      if (endpoint === undefined) throw new Error(`there is no --${service}`);
      const outgoing = start(request, endpoint, this.#options.proxyProtocol?.includes(service));
      lane.add(outgoing);
      return await responseTo(outgoing).finally(() => lane.delete(outgoing));
    } catch (error) {
      // The cause may have an address in it, so it goes to the operator alone.
      this.#log(`cannot deliver to the ${service}: ${messageOf(error)}`);
      return textResponse(502, `The ${service} behind this relay does not answer.`);
    }
  }
}

function start(
  { method, path, site, headers, body }: RelayedRequest,
  endpoint: Endpoint,
  withProxyLine = false,
): ClientRequest {
  const createConnection = (): Socket => {
    const socket = connect(endpoint);
    if (withProxyLine) socket.write('PROXY UNKNOWN\r\n');
    return socket;
  };
  const all = { ...headers, host: site, connection: 'close' };
  return httpRequest({ method, path, headers: all, createConnection }).end(body);
}

async function responseTo(outgoing: ClientRequest): Promise<RelayedResponse> {
  outgoing.setTimeout(TIMEOUT_MS, () => outgoing.destroy(new Error('it is too slow')));
  outgoing.on('error', () => {});
  const [incoming] = (await once(outgoing, 'response')) as [IncomingMessage];
  // Otherwise a timeout in mid-body would be reported only as "aborted".
  outgoing.once('error', (error) => incoming.destroy(error));
  const body = await readCapped(incoming, MAX_RESPONSE_BYTES);
  if (body.length > MAX_RESPONSE_BYTES) throw new Error('its answer is too long');
  const { statusCode: status = 502, headers } = incoming;
  const read = (name: string): string | undefined =>
    name === 'set-cookie' ? passIn(headers[name] ?? [])?.pair : headerOf(incoming, name);
  return { status, headers: carried(CARRIED_BACK, read), body };
}
