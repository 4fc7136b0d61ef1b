/** Dispatchers for Node's `fetch`: through a SOCKS5 proxy, or on a new connection each time. */

import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import { SocksClient } from 'socks';
import { Agent, buildConnector, type Dispatcher, getGlobalDispatcher } from 'undici';
import { messageOf } from '../errors.js';
import { faultInOnionHost } from '../onion/host-fault.js';

/** Reaching an onion service under attack can take this long. */
const CONNECT_TIMEOUT_MS = 120_000;

type Target = Pick<URL, 'protocol' | 'hostname' | 'port'>;

export interface Tunnel {
  /** Without TLS, whatever the protocol. */
  connect(target: Target): Promise<Socket>;
  dispatcher: Dispatcher;
}

/** Connects through a SOCKS5 proxy, which is given the name, so nothing is resolved here. */
export function socksTunnel(proxy: { host: string; port: number }): Tunnel {
  // Tor keeps streams with different credentials on different circuits.
  const credentials = { userId: 'postern', password: randomUUID() };
  const startTls = buildConnector({});

  async function connect({ protocol, hostname, port }: Target): Promise<Socket> {
    try {
      const { socket } = await SocksClient.createConnection({
        command: 'connect',
        proxy: { ...proxy, ...credentials, type: 5 },
        destination: { host: hostname, port: Number(port) || (protocol === 'https:' ? 443 : 80) },
        timeout: CONNECT_TIMEOUT_MS,
      });
      return socket.setNoDelay();
    } catch (error) {
      // Tor's answer to a mistyped address is the same as to a service that is down.
      const fault = faultInOnionHost(hostname);
      throw new Error(`through the SOCKS proxy: ${messageOf(error)}${fault ? `; ${fault}` : ''}`);
    }
  }

  const dispatcher = new Agent({
    connect(target, callback) {
      connect(target).then(
        (socket) => {
          if (target.protocol === 'https:') startTls({ ...target, httpSocket: socket }, callback);
          else callback(null, socket);
        },
        (error: Error) => callback(error, null),
      );
    },
  });
  return { connect, dispatcher };
}

/**
 * Gives each request a new connection. It goes by the program's own dispatcher, which may be a proxy
 * that must not be bypassed. That keeps a pool for each spelling of an origin, and no connection in
 * the pool for this spelling outlasts its request.
 */
export const freshConnections: Pick<Dispatcher, 'dispatch'> = {
  dispatch: (options, handler) =>
    getGlobalDispatcher().dispatch(
      { ...options, origin: new URL('/', options.origin).href, reset: true },
      handler,
    ),
};
