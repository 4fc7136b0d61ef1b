/** Which connections share a Tor circuit. Circuit numbers stay in this file. */

import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

const circuitOf = new WeakMap<Socket, Set<Socket>>();

/** Each listener has its own, since each tor counts circuits from one. */
export class Circuits {
  readonly #byId = new Map<number, Set<Socket>>();

  add(id: number, socket: Socket): void {
    const sockets = this.#byId.get(id) ?? new Set();
    this.#byId.set(id, sockets.add(socket));
    circuitOf.set(socket, sockets);
    socket.once('close', () => {
      sockets.delete(socket);
      if (sockets.size === 0) this.#byId.delete(id);
    });
  }
}

/** Closes every connection on the socket's circuit, once `lastResponse` has gone out. */
export function dropCircuit(socket: Socket, lastResponse: ServerResponse): void {
  lastResponse.once('close', () => {
    for (const sibling of circuitOf.get(socket) ?? []) {
      if (sibling !== socket) sibling.destroy();
    }
  });
}
