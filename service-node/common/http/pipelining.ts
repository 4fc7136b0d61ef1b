import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

const MAX_PIPELINED = 16;

const waiting = new WeakMap<Socket, number>();

/**
 * Starts pipelined requests (RFC 9112, section 9.3.2) one at a time. Node would start all at once,
 * without limit, and a response with no socket yet never closes if the connection is lost first.
 */
export function inItsTurn(response: ServerResponse, start: () => void): void {
  if (response.socket !== null) {
    start();
    return;
  }
  const { socket } = response.req;
  if (count(socket, +1) > MAX_PIPELINED) {
    socket.destroy();
    return;
  }
  response.once('socket', () => {
    count(socket, -1);
    // Node is still attaching the socket, and would finish an early response twice.
    process.nextTick(start);
  });
}

function count(socket: Socket, change: number): number {
  const total = (waiting.get(socket) ?? 0) + change;
  waiting.set(socket, total);
  return total;
}
