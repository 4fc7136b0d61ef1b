// A visitor on the private network, whose tor is not the host's.

import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { connect as connectTls } from 'node:tls';
import { expect } from '@playwright/test';
import { SocksClient } from 'socks';
import { reservePort } from '../../dist/e2e/support/ports.js';
import { joinSharedNetwork } from '../../dist/e2e/support/shared-network.js';

export const FRONT_PAGE = 'The front page, from nginx';
export const STRAIGHT = { status: 200, body: FRONT_PAGE, isGated: false };
export const GATED = { ...STRAIGHT, isGated: true };

export async function joinNetwork() {
  // Joining takes at least one service. The operator's is hosted by a further tor.
  const target = `127.0.0.1:${await reservePort()}`;
  const network = await joinSharedNetwork({ unused: { target } });

  /** A stream to the onion address. Each `name` has a circuit of its own. */
  async function dial(onion, { name = 'visitor', port = 80 } = {}) {
    const proxy = { type: 5, host: '127.0.0.1', port: network.socksPort, password: '-' };
    let socket;
    // The first try can come before the descriptor has reached the relay that the client asks.
    await expect(async () => {
      ({ socket } = await SocksClient.createConnection({
        command: 'connect',
        proxy: { ...proxy, userId: name },
        destination: { host: onion, port },
        timeout: 15_000,
      }).catch(async (error) => {
        await network.client.control.command('SIGNAL NEWNYM');
        throw error;
      }));
    }).toPass({ timeout: 150_000 });
    return socket.on('error', () => {});
  }

  /** What a browser with no pass gets. */
  async function visit(onion, { host = onion, ...options } = {}) {
    const plain = await dial(onion, options);
    const socket =
      options.port === 443 ? connectTls({ socket: plain, rejectUnauthorized: false }) : plain;
    const response = await get(socket, host);
    const isGated = response.headers['www-authenticate']?.startsWith('PrivateToken ') ?? false;
    return { status: response.statusCode, body: await text(response), isGated };
  }

  /** A connection that has had one answer, and that the site keeps open. */
  async function linger(onion, options) {
    const socket = await dial(onion, options);
    socket.write(`GET / HTTP/1.1\r\nHost: ${onion}\r\n\r\n`);
    await once(socket, 'data');
    return socket;
  }

  return { ...network, dial, visit, linger };
}

export async function get(socket, host, path = '/') {
  const headers = { host, accept: 'text/html' };
  const asking = request({ createConnection: () => socket, path, headers }).end();
  const [response] = await once(asking, 'response');
  return response;
}
