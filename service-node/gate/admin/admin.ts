/** The admin listener: apart from the one that visitors reach, on loopback, behind a secret. */

import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import type { Address } from '../../../sdk-ts/net/address.js';
import { cannot } from '../../common/errors.js';
import { formatEndpoint, loopbackAddress } from '../../common/http/endpoint.js';
import { Cleanup } from '../../common/lifecycle.js';
import type { Core } from '../core.js';
import {
  bearsSecret,
  comesFromAnotherPage,
  loadSecrets,
  namesLoopback,
  type Secrets,
  SignedRequests,
} from './auth.js';
import { FileKeeper } from './file-keeper.js';
import { noteAddress, noteFileIn } from './files.js';
import { formatMetrics, METRICS_TYPE } from './metrics.js';
import { loadPage } from './page.js';
import { CHALLENGE_PATH } from './page-script/proof.js';
import { createRoutes, type Live, type RouteOptions } from './routes.js';
import {
  type AdminRequest,
  closeServer,
  content,
  createAdminServer,
  dispatch,
  json,
  line,
  type Reply,
  type Route,
} from './server.js';
import { History, readStatus, SAMPLE_MS } from './status.js';

interface AdminOptions extends Address, RouteOptions {}

interface Admin {
  /** `HOST:PORT`, with the real port if 0 was asked for. */
  address: string;
  close(): Promise<void>;
}

interface ListenerState {
  secrets: Secrets;
  signed: SignedRequests;
  /** The page's own files, which say nothing of the gate and need no secret. */
  page: ReadonlyMap<string, Reply>;
  routes: ReadonlyMap<string, Route>;
}

/** All that the metrics secret opens. */
const READ_ONLY_PATHS = ['/metrics', '/health'];

export async function openAdmin(core: Core, options: AdminOptions): Promise<Admin> {
  const { settings, stopwatch, log } = core;
  const host = loopbackAddress(options.host);
  const history = new History(readStatus(core, options), stopwatch());
  const keeper = new FileKeeper(log);
  const state: ListenerState = {
    secrets: await loadSecrets(settings.data, keeper, log),
    signed: new SignedRequests(),
    page: await loadPage({ hasDrill: options.drill !== undefined }),
    routes: listenerRoutes(core, history, options),
  };

  const server = createAdminServer((request) => answer(request, state));
  await once(server.listen(options.port, host), 'listening').catch(
    cannot('open the admin listener'),
  );
  server.on('error', (error) => log(`the admin listener cannot accept: ${error.message}`));
  const { port } = server.address() as AddressInfo;
  let removeNote: (() => Promise<void>) | undefined;
  await keeper.add(noteFileIn(settings.data), async () => {
    removeNote ??= await noteAddress(settings.data, { host, port });
  });
  keeper.start();
  const cleanup = new Cleanup();
  cleanup.defer(() => closeServer(server));
  cleanup.defer(() => keeper.stop().then(() => removeNote?.()));
  cleanup.every(SAMPLE_MS, () => history.add(readStatus(core, options), stopwatch()));

  return { address: formatEndpoint({ host, port }), close: cleanup.run };
}

function listenerRoutes(core: Core, history: History, options: RouteOptions): Map<string, Route> {
  const { drill } = options;
  const status = (): Live['status'] => readStatus(core, options);
  const live = (): Live => ({ status: status(), samples: history.samples, drill: drill?.progress });
  const routes = new Map<string, Route>([
    ...createRoutes(core, options),
    ['/metrics', { GET: async () => content(METRICS_TYPE, await formatMetrics(status())) }],
    ['/page/live', { GET: () => json(live()) }],
  ]);
  if (drill) {
    const answer = (): Reply =>
      drill.start() ? line(202, 'started') : line(409, 'a flood is running already');
    routes.set('/page/flood', { POST: answer });
  }
  return routes;
}

async function answer(request: AdminRequest, state: ListenerState): Promise<Reply> {
  const { message, method, path } = request;
  const { secrets, signed, page, routes } = state;
  if (!namesLoopback(message)) return line(403, 'the Host header must name a loopback address');
  const file = page.get(path);
  if (file && method === 'GET') return file;

  if (comesFromAnotherPage(message)) return line(403, 'requests from other pages are refused');
  if (path === CHALLENGE_PATH && method === 'GET') {
    if (secrets.admin === undefined) return line(503, 'the gate cannot save its admin secret yet');
    return json(await signed.challenge(secrets.admin, message.url ?? ''));
  }
  if (bearsSecret(message, secrets.admin) || (await signed.accepts(secrets.admin, request))) {
    return dispatch(request, routes);
  }
  if (!bearsSecret(message, secrets.metrics)) {
    const advice = 'send "Authorization: Bearer" and the contents of the admin-secret file';
    return line(401, advice, { 'www-authenticate': 'Bearer' });
  }
  if (READ_ONLY_PATHS.includes(path)) return dispatch(request, routes);
  return line(403, `the metrics secret opens only ${READ_ONLY_PATHS.join(' and ')}`);
}
