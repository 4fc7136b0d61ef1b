/**
 * Only a WebSocket may take over a connection: a tunnel such as h2c would carry any number of
 * requests past the gate.
 */

import { IncomingMessage, ServerResponse } from 'node:http';
import { hasBody } from './request.js';

export function asksForWebSocket(request: IncomingMessage): boolean {
  const { method, headers } = request;
  return method === 'GET' && /^websocket$/i.test(headers.upgrade ?? '') && !hasBody(request);
}

/** Node asks `upgrade` whether to hand over the socket, and serves the rest as ordinary requests. */
export class WebSocketOnlyMessage extends IncomingMessage {
  declare asksToUpgrade: boolean | null;

  set upgrade(value: boolean | null) {
    this.asksToUpgrade = value;
  }

  get upgrade(): boolean {
    if (!this.asksToUpgrade) return false;
    return this.method === 'CONNECT' || asksForWebSocket(this);
  }
}

export function isWebSocket(request: IncomingMessage): boolean {
  return request instanceof WebSocketOnlyMessage && request.upgrade;
}

/** Lets a handshake wait, or be refused, like any request. `giveBack` undoes that. */
export function borrowSocket(
  request: IncomingMessage,
): { response: ServerResponse; giveBack(): void } | undefined {
  const { socket } = request;
  const { allowHalfOpen } = socket;
  const response = new ServerResponse(request);
  // Node no longer watches this socket for errors or its end.
  socket.on('error', () => socket.destroy()).allowHalfOpen = false;
  try {
    response.assignSocket(socket);
  } catch {
    // It was pipelined behind a request that is still being answered.
    socket.destroy();
    return undefined;
  }
  response.shouldKeepAlive = false;
  response.once('finish', () => socket.destroySoon());
  return {
    response,
    giveBack() {
      response.detachSocket(socket);
      socket.allowHalfOpen = allowHalfOpen;
    },
  };
}
