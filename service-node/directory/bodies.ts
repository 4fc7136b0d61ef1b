/** Reads request bodies, with caps on each one's size and time, and on all that are arriving. */

import type { IncomingMessage } from 'node:http';
import { untilAborted } from '../../sdk-ts/common/async.js';
import { FairTable } from '../common/fair-table.js';
import { circuitOf } from '../common/http/circuits.js';
import { readBody } from '../common/http/request.js';
import { DirectoryRefusal } from './refusal.js';

/** The largest query takes this long at 2 KB a second. */
const BODY_MS = 60_000;
/** In bytes received, not in requests, so that idle connections cannot use it up. */
const MAX_ARRIVING_BYTES = 64 * 1024 * 1024;

interface Arrival {
  request: IncomingMessage;
  bytes: number;
  stop: AbortController;
}

export class Bodies {
  readonly #arriving = new FairTable<Arrival>(Infinity);
  readonly #bodyMs: number;
  #room: number;

  constructor(bodyMs = BODY_MS, room = MAX_ARRIVING_BYTES) {
    this.#bodyMs = bodyMs;
    this.#room = room;
  }

  /** Resolves to undefined if the body is longer than `maxBytes`. */
  async read(request: IncomingMessage, maxBytes: number): Promise<Uint8Array | undefined> {
    const arrival = { request, bytes: 0, stop: new AbortController() };
    const reading = readBody(request, maxBytes, (bytes) => this.#reserve(arrival, bytes));
    const timer = setTimeout(() => {
      this.#cutOff(arrival, new DirectoryRefusal('too-slow', 'the body took too long to arrive'));
    }, this.#bodyMs).unref();
    request.once('close', () => clearTimeout(timer));
    try {
      return await untilAborted(reading, arrival.stop.signal);
    } catch (error) {
      if (error instanceof DirectoryRefusal) throw error;
      throw new DirectoryRefusal('too-slow', 'the body broke off');
    } finally {
      this.#release(arrival);
    }
  }

  /** A body keeps the place of its first byte, so that trickling does not make it look new. */
  #reserve(arrival: Arrival, bytes: number): void {
    const { request, stop } = arrival;
    stop.signal.throwIfAborted();
    if (!this.#arriving.has(arrival)) this.#arriving.set(arrival, 0, circuitOf(request.socket));
    while (bytes > this.#room) {
      const loser = this.#arriving.loser ?? arrival;
      this.#cutOff(loser, new DirectoryRefusal('busy', 'too many bodies are arriving'));
      stop.signal.throwIfAborted();
    }
    this.#room -= bytes;
    arrival.bytes += bytes;
  }

  #cutOff(arrival: Arrival, refusal: DirectoryRefusal): void {
    this.#release(arrival);
    arrival.stop.abort(refusal);
    // The refusal is written first. Only the end of the request frees what was read.
    setImmediate(() => arrival.request.destroy());
  }

  #release(arrival: Arrival): void {
    if (this.#arriving.delete(arrival)) this.#room += arrival.bytes;
  }
}
