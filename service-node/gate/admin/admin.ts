/** The admin listener: apart from the visitors' one, on loopback only, and behind a secret. */

import { existsSync } from 'node:fs';
import { messageOf } from '../../../sdk-ts/errors.js';
import type { Address } from '../../../sdk-ts/net/address.js';
import { type Bind, bind, loopbackAddress } from '../../common/http/endpoint.js';
import { Cleanup } from '../../common/lifecycle.js';
import type { Core } from '../core.js';
import * as auth from './auth.js';
import { FileKeeper } from './file-keeper.js';
import { noteAddress, noteFileIn } from './files.js';
import { loadPage } from './page.js';
import { CHALLENGE_PATH } from './page-script/proof.js';
import { listenerRoutes, type RouteOptions } from './routes.js';
import {
  type AdminRequest,
  closeServer,
  createAdminServer,
  dispatch,
  json,
  line,
  type Reply,
} from './server.js';
import { History, readStatus, SAMPLE_MS } from './status.js';

export interface Admin {
  /** `HOST:PORT`, with the real port if 0 was asked for. */
  address: string;
  /** Another gate has the address now, so the note of it stays. */
  leaveFiles(): void;
  close(): Promise<void>;
}

/** All that the metrics secret opens. */
const READ_ONLY_PATHS = ['/metrics', '/health'];
const WRONG_HOST = line(403, 'the Host header must name a loopback address');
const OTHER_PAGE = line(403, 'requests from other pages are refused');

export async function openAdmin(
  core: Core,
  options: Address & RouteOptions,
  listen: Bind = bind,
): Promise<Admin> {
  const { settings, stopwatch, log } = core;
  const host = loopbackAddress(options.host);
  const history = new History(readStatus(core, options), stopwatch());
  const keeper = new FileKeeper(log);
  const secrets = await auth.loadSecrets(settings.data, keeper, log);
  const signed = new auth.SignedRequests();
  /** The page's own files, which say nothing of the gate and need no secret. */
  const page = await loadPage({ hasDemoFlood: options.demoFlood !== undefined });
  const routes = listenerRoutes(core, history, options);

  async function answer(request: AdminRequest): Promise<Reply> {
    const { message, method, path } = request;
    const { admin, metrics } = secrets;
    if (!auth.namesLoopback(message)) return WRONG_HOST;
    const file = page.get(path);
    if (file && method === 'GET') return file;

    if (auth.comesFromAnotherPage(message)) return OTHER_PAGE;
    if (path === CHALLENGE_PATH && method === 'GET') {
      if (admin === undefined) return line(503, 'the gate cannot save its admin secret yet');
      return json(await signed.challenge(admin, message.url ?? ''));
    }
    const isAdmin = auth.bearsSecret(message, admin) || (await signed.accepts(admin, request));
    if (isAdmin) return dispatch(request, routes);
    if (!auth.bearsSecret(message, metrics)) {
      const advice = 'send "Authorization: Bearer" and the contents of the admin-secret file';
      return line(401, advice, { 'www-authenticate': 'Bearer' });
    }
    if (READ_ONLY_PATHS.includes(path)) return dispatch(request, routes);
    return line(403, `the metrics secret opens only ${READ_ONLY_PATHS.join(' and ')}`);
  }

  const server = createAdminServer(answer);
  const address = await listen(server, { host, port: options.port }).catch((error: Error) => {
    throw new Error(messageOf(error).replace('cannot listen', 'cannot open the admin listener'));
  });
  server.on('error', (error) => log(`the admin listener cannot accept: ${error.message}`));
  const port = Number(address.split(':').at(-1));
  let removeNote: (() => Promise<void>) | undefined;
  await keeper.add(noteFileIn(settings.data), async () => {
    // A successor that fails to start takes the note with it.
    if (removeNote && existsSync(noteFileIn(settings.data))) return;
    removeNote = await noteAddress(settings.data, { host, port });
  });
  keeper.start();
  let isLeft = false;
  const cleanup = new Cleanup();
  cleanup.defer(() => closeServer(server));
  cleanup.defer(() => keeper.stop().then(() => (isLeft ? undefined : removeNote?.())));
  cleanup.every(SAMPLE_MS, () => history.add(readStatus(core, options), stopwatch()));

  const leaveFiles = (): void => {
    isLeft = true;
  };
  return { address, leaveFiles, close: cleanup.run };
}
