/** Requests on one channel of a session: to the relay at its end, or past it to a hidden directory. */

import { anySignal, untilAborted } from '../common/async.js';
import { invalid } from '../errors.js';
import type { Bytes } from '../wire/bytes.js';
import { decodeFrame, MAX_REQUEST_BYTES, WINDOW } from '../wire/frames.js';
import {
  encodeRelayed,
  parseResponse,
  type RelayedRequest,
  type RelayedResponse,
} from '../wire/relay-http.js';
import { Exchange, type SessionPath } from './exchange.js';
import { type Channel, entropy } from './module.js';
import type { Session } from './session.js';

export interface Callee {
  channel: Channel;
  /** Its address, as the rendezvous is to use it. */
  nested: Uint8Array;
  expires: number;
}

export class Caller {
  readonly expires: number;
  readonly #session: Session;
  readonly #channel: Channel;
  readonly #path: SessionPath;
  /** The sliding window. Each promise resolves once its request and all earlier ones have ended. */
  readonly #ended: Promise<unknown>[] = [];
  #count = 0;

  constructor(session: Session, callee?: Callee) {
    this.#session = session;
    this.#channel = callee?.channel ?? session.channel;
    this.expires = Math.min(session.expires, callee?.expires ?? Infinity);
    this.#path = {
      address: session.address,
      rttMs: session.rttMs * (callee ? 2 : 1),
      expires: this.expires,
      clock: session.clock,
      send: (message) => session.send(this.#channel.seal(message, entropy()), callee?.nested),
    };
  }

  async ask(request: RelayedRequest, giveUp?: AbortSignal | null): Promise<RelayedResponse> {
    const bytes = encodeRelayed(request);
    if (bytes.length > MAX_REQUEST_BYTES) {
      throw invalid(`relays carry ${MAX_REQUEST_BYTES} bytes at most`);
    }
    const signal = anySignal(this.#session.signal, giveUp);
    const turn = this.#ended.length === WINDOW ? this.#ended.shift() : undefined;
    const number = this.#count++;
    const answer = untilAborted(Promise.resolve(turn), signal).then(() =>
      this.#exchange(number, bytes, signal),
    );
    this.#ended.push(Promise.allSettled([this.#ended.at(-1), answer]).then(() => {}));
    return answer;
  }

  async #exchange(number: number, bytes: Bytes, signal: AbortSignal): Promise<RelayedResponse> {
    const exchange = new Exchange(this.#path, number, bytes);
    const stopListening = this.#session.listen((payload) => {
      const message = this.#channel.open(payload);
      const frame = message && decodeFrame(message);
      if (frame?.request === number) exchange.take(frame);
    });
    try {
      return parseResponse(await untilAborted(exchange.response, signal));
    } finally {
      stopListening();
      exchange.stop();
    }
  }
}
