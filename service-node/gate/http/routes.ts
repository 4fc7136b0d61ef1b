/** The paths that the gate answers itself, in every mode. */

import type { IncomingMessage } from 'node:http';
import type { Framing } from '../../../sdk-ts/wire/issuance.js';
import { formatIssuerDirectory } from '../../../sdk-ts/wire/issuer-directory.js';
import {
  GATE_PREFIX,
  HEADERS,
  MEDIA_TYPES,
  mediaTypeOf,
  ROUTES,
} from '../../../sdk-ts/wire/names.js';
import { formatQuote } from '../../../sdk-ts/wire/work.js';
import { circuitOf } from '../../common/http/circuits.js';
import { findRoute, headerOf, pathOf, queryOf, readBody } from '../../common/http/request.js';
import type { Issuer } from '../issuer/issuer.js';
import { BATCH_TOO_LARGE } from '../issuer/token-request.js';
import type { Assets } from '../pages/assets.js';
import { Refusal } from '../refusal.js';
import { WAIT_ROUTE } from '../waiting/names.js';
import type { WaitingRoom } from '../waiting/waiting-room.js';
import { assetRoutes, createSendFile } from './asset-routes.js';
import type { KeepRouteDeps } from './keep-route.js';
import { type PageRouteDeps, pageRoutes } from './page-routes.js';
import { passRoute } from './pass-route.js';
import { respond } from './respond.js';
import { inviteBody, type Visit } from './visit.js';

interface RouteDeps extends KeepRouteDeps, PageRouteDeps {
  issuer: Issuer;
  waitingRoom: WaitingRoom;
  assets: Assets;
}

type Handler = (visit: Visit) => void | Promise<void>;
type Route = Partial<Record<string, Handler>>;

/** Above the largest batch of either type. */
const MAX_ISSUANCE_BYTES = 4096;
const ISSUANCE_BODY_MS = 30_000;

const ISSUANCE_TYPES = new Map<string, [Framing, string]>([
  [MEDIA_TYPES.singleRequest, ['single', MEDIA_TYPES.singleResponse]],
  [MEDIA_TYPES.batchRequest, ['batch', MEDIA_TYPES.batchResponse]],
]);

export function isForTokens({ url = '' }: IncomingMessage): boolean {
  return Object.values<string>(ROUTES).includes(pathOf(url));
}

/** Returns a function that finds the handler for a request, if the request is for the gate. */
export function createRouter(deps: RouteDeps): (request: IncomingMessage) => Handler | undefined {
  const routes = routeTable(deps);
  const notFound: Handler = (visit) => deps.refuse(visit, new Refusal('not-found'));
  return (request) => {
    const { url = '' } = request;
    if (!url.startsWith('/.well-known/')) return undefined;
    const { handler, methods } = findRoute(routes, request);
    if (handler) return handler;
    const allow = methods.join(', ');
    if (allow) return (visit) => deps.refuse(visit, new Refusal('wrong-method'), { allow });
    return url.startsWith(GATE_PREFIX) ? notFound : undefined;
  };
}

function routeTable(deps: RouteDeps): Map<string, Route> {
  const { issuer, policy, assets, refuse } = deps;
  const { keyring, workVerifier } = issuer;
  const directory: Handler = (visit) => {
    const keys = keyring.live(visit.site);
    if (keys.length === 0) return refuse(visit, keyring.absence);
    const body = formatIssuerDirectory({ requestUri: ROUTES.issue, keys });
    respond(visit, 200, { 'content-type': MEDIA_TYPES.directory }, body);
  };

  const quote: Handler = (visit) => {
    const body = formatQuote(workVerifier.quote(visit.site, queryOf(visit.request).has('pass')));
    respond(visit, 200, { 'content-type': 'application/json' }, body);
  };

  async function readPayment(visit: Visit): Promise<Uint8Array | undefined> {
    const { request } = visit;
    inviteBody(visit);
    const deadline = setTimeout(() => request.destroy(), ISSUANCE_BODY_MS);
    const body = await readBody(request, MAX_ISSUANCE_BYTES).catch(() => 'lost' as const);
    clearTimeout(deadline);
    if (body === undefined) refuse(visit, BATCH_TOO_LARGE);
    return body === 'lost' ? undefined : body;
  }

  const issuance: Handler = async (visit) => {
    const { request } = visit;
    const [framing, responseType] =
      ISSUANCE_TYPES.get(mediaTypeOf(request.headers['content-type'])) ?? [];
    if (framing === undefined) return refuse(visit, new Refusal('media-type'));
    const body = await readPayment(visit);
    if (body === undefined) return;
    const [work, grant] = [headerOf(request, HEADERS.work), headerOf(request, HEADERS.grant)];
    const flow = circuitOf(request.socket);
    const answer = await issuer.issue({ framing, body, work, grant, site: visit.site, flow });
    if (answer instanceof Refusal) refuse(visit, answer);
    else respond(visit, 200, { 'content-type': responseType }, answer);
  };

  const sendFile = createSendFile(policy.limiters.assets, refuse);
  return new Map<string, Route>([
    [ROUTES.directory, { GET: directory }],
    [ROUTES.work, { GET: quote }],
    [ROUTES.issue, { POST: issuance }],
    [ROUTES.pass, passRoute({ ...deps, readPayment })],
    [WAIT_ROUTE, { GET: deps.waitingRoom.serve }],
    ...assetRoutes(assets, sendFile),
    ...pageRoutes(deps, sendFile),
  ]);
}
