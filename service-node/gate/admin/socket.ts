/** The Unix socket by which commands reach a gate. Its mode keeps others out, so it takes no secret. */

import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { chmod, rm } from 'node:fs/promises';
import type { Server } from 'node:http';
import { messageOf } from '../../../sdk-ts/errors.js';
import { isAbandoned } from '../../common/http/socket-file.js';
import type { Core } from '../core.js';
import type { Mode } from '../policy/policy.js';
import type { Program } from '../restart/messages.js';
import { FileKeeper } from './file-keeper.js';
import { newSocketName, openSocketFolder, type SocketFolder } from './files.js';
import { addAccessRoutes, createRoutes, type RouteOptions } from './routes.js';
import { closeServer, createAdminServer, dispatch, json, line, type Reply } from './server.js';

interface SocketOptions extends RouteOptions {
  /** The `HOST:PORT` of this gate's admin listener. */
  listener?: string | undefined;
  restarts?: Restarts;
}

/** Never offered on a port, since it runs a program. */
interface Restarts {
  restart(program: Program): Promise<void>;
  addresses(): string[];
  /** Lets the next gate listen there. */
  release(address: string): void;
}

/** What tells apart the gates that share a data folder. */
export interface About {
  /** The `HOST:PORT` of its admin listener. */
  listener: string | null;
  publishes: boolean;
  uptimeSeconds: number;
  mode?: Mode;
  isDraining: boolean;
  /** Where it listens. Undefined if it cannot hand those over. */
  addresses: string[] | undefined;
}

/** Room for two paths. */
const MAX_BODY_BYTES = 16_384;

/** Never rejects: a gate should serve even if commands cannot reach it. */
export async function openAdminSocket(
  core: Core,
  options: SocketOptions,
): Promise<{ close(): Promise<void> }> {
  const { settings, log } = core;
  const { restarts } = options;
  const about = (): About => ({
    listener: options.listener ?? null,
    publishes: options.publishKeys !== undefined,
    uptimeSeconds: process.uptime(),
    mode: core.policy.mode,
    isDraining: options.isDraining?.() ?? false,
    addresses: restarts?.addresses(),
  });
  const routes = createRoutes(core, options).set('/about', { GET: () => json(about()) });
  addAccessRoutes(routes, core);
  if (restarts) {
    const restart = (body: string): Promise<Reply> =>
      restarts.restart(JSON.parse(body)).then(
        () => json(null),
        (error: unknown) => line(409, messageOf(error)),
      );
    const release = (address: string): Reply => {
      if (!about().isDraining) return line(409, 'the gate is not stopping');
      restarts.release(address);
      return json(null);
    };
    routes.set('/restart', { POST: restart }).set('/release', { POST: release });
  }
  const server = createAdminServer((request) => dispatch(request, routes), MAX_BODY_BYTES);
  server.on('error', (error) => {
    if (server.listening) log(`the admin socket cannot accept: ${error.message}`);
  });

  const name = newSocketName();
  let folder: SocketFolder | undefined;
  const keeper = new FileKeeper(log);
  await keeper.add(`the socket for commands in ${settings.data}`, async () => {
    folder ??= await openSocketFolder(settings.data);
    const path = folder.pathOf(name);
    if (server.listening && existsSync(path)) return;
    if (server.listening) await closeServer(server);
    await removeAbandoned(folder);
    await listenPrivately(server, path);
  });
  keeper.start();

  return {
    async close() {
      await keeper.stop();
      // This removes the socket's file, by a path that needs the folder open.
      if (server.listening) await closeServer(server);
      await folder?.close();
    },
  };
}

async function removeAbandoned(folder: SocketFolder): Promise<void> {
  for (const path of (await folder.names()).map(folder.pathOf)) {
    if (await isAbandoned(path)) await rm(path, { force: true }).catch(() => {});
  }
}

async function listenPrivately(server: Server, path: string): Promise<void> {
  // The file is made within this call. A chmod alone would leave a moment for others to connect.
  const umask = process.umask(0o077);
  try {
    server.listen({ path });
  } finally {
    process.umask(umask);
  }
  await once(server, 'listening');
  // A default ACL on the folder takes the umask's place.
  await chmod(path, 0o600).catch(async (error: unknown) => {
    await closeServer(server);
    throw error;
  });
}
