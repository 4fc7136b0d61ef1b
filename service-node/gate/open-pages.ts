/**
 * Keeps a place for the requests of a page whose pass has lapsed, or was left off as it is from fonts
 * and preflights. They go on like those of a used-up pass, and are booked to it.
 */

import type { Socket } from 'node:net';
import { lru } from 'tiny-lru';
import { circuitOf } from '../common/http/circuits.js';
import type { Visit } from './http/visit.js';
import { Balance } from './policy/balance.js';
import { Flow } from './policy/flow.js';
import type { Holder } from './policy/job.js';

/** Each has cost a token, and one that is forgotten loses only the record of its recent use. */
const MAX_LAPSED = 4096;

export class OpenPages {
  readonly #lapsed = lru<Flow>(MAX_LAPSED);
  readonly #byCircuit = new WeakMap<object, Flow>();

  /** A bare connection may be a proxy's, which carries everybody's requests. */
  noteHolder(socket: Socket, flow: Flow): void {
    const circuit = circuitOf(socket);
    if (circuit.sockets.has(socket)) this.#byCircuit.set(circuit, flow);
  }

  holderFor({ lapsedPass, request }: Visit): Holder | undefined {
    const flow =
      lapsedPass === undefined
        ? this.#byCircuit.get(circuitOf(request.socket))
        : this.#flowOf(lapsedPass);
    return flow && { queueClass: 'short', flow, balance: new Balance(0) };
  }

  #flowOf(id: string): Flow {
    const flow = this.#lapsed.get(id) ?? new Flow();
    this.#lapsed.set(id, flow);
    return flow;
  }
}
