import { connect as startTls } from 'node:tls';
import { WebSocket } from 'ws';
import type { Socket } from '../net/transport.js';
import { SEALED_PACKET_BYTES } from '../wire/relay.js';
import type { Tunnel } from './dispatchers.js';

export async function openNodeSocket(url: URL, tunnel: Tunnel | undefined): Promise<Socket> {
  const socket = await tunnel?.connect(url);
  const { protocol, hostname } = url;
  const createConnection = () =>
    protocol === 'https:' ? startTls({ socket, servername: hostname }) : socket;
  const options = { maxPayload: SEALED_PACKET_BYTES, perMessageDeflate: false };
  return asSocket(new WebSocket(url, Object.assign(options, socket && { createConnection })));
}

/** The `ws` package has the browser's interface too, under types of its own. */
export function asSocket(socket: WebSocket): Socket {
  // A close follows every error, and an error that nothing hears would end the process.
  return socket.on('error', () => {}) as unknown as Socket;
}
