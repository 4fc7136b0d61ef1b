/** The proxy's listener: takes a client's handshake, has it routed, and then only copies bytes. */

import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { messageOf } from '../../sdk-ts/errors.js';
import { bind, type Endpoint } from '../common/http/endpoint.js';
import type { Log } from '../common/log.js';
import { acceptHandshake, FAILURE, failureReply, peerOn, repeatHandshake } from './socks.js';

const MAX_CONNECTIONS = 1024;
const HANDSHAKE_MS = 30_000;

/** A request that is answered with this SOCKS code, and never reaches tor. */
export class Unroutable extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

export interface Route {
  /** To tor's SOCKS port. */
  socket: Socket;
  /** Called once, when tor has answered or either side has left. */
  settle(outcome: 'connected' | 'failed' | 'left'): void;
}

export type Router = (hostname: string | undefined) => Promise<Route>;

export async function listenForSocks(
  at: Endpoint,
  route: Router,
  log: Log,
): Promise<{ address: string; close(): Promise<void> }> {
  const clients = new Set<Socket>();
  const server = createServer({ noDelay: true }, (client) => {
    clients.add(client);
    client.on('error', () => {}).once('close', () => clients.delete(client));
    serve(client, route).catch((error: unknown) => {
      if (client.destroyed) return;
      log(messageOf(error));
      client.write(failureReply(error instanceof Unroutable ? error.code : FAILURE.general));
      client.destroySoon();
    });
  });
  server.maxConnections = MAX_CONNECTIONS;
  return {
    address: await bind(server, at),
    async close() {
      for (const client of clients) client.destroy();
      await once(server.close(), 'close');
    },
  };
}

async function serve(client: Socket, route: Router): Promise<void> {
  const deadline = setTimeout(() => client.destroy(), HANDSHAKE_MS);
  const handshake = await acceptHandshake(peerOn(client)).finally(() => clearTimeout(deadline));
  const { socket: tor, settle } = await route(handshake.hostname);

  let outcome: Parameters<Route['settle']>[0] = 'left';
  try {
    tor.on('error', () => {});
    if (client.destroyed) return void tor.destroy();
    client.once('close', () => tor.destroySoon());
    await once(tor, 'connect');
    const peer = peerOn(tor);
    await repeatHandshake(peer, handshake);
    // From now on, so that tor hears at once of a client that gives up.
    client.pipe(tor);
    const reply = await peer.read(2);
    outcome = reply[1] === 0 ? 'connected' : 'failed';
    client.write(reply);
    tor.once('close', () => client.destroySoon()).pipe(client);
  } catch (error) {
    tor.destroy();
    throw error;
  } finally {
    settle(outcome);
  }
}
