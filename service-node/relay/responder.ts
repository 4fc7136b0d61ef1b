/** The requests that end here, within a cap on their number and their bytes. */

import { hex } from '@scure/base';
import { messageOf } from '../../sdk-ts/errors.js';
import { type Channel, entropy } from '../../sdk-ts/relay/module.js';
import type { Bytes } from '../../sdk-ts/wire/bytes.js';
import { decodeFrame, MAX_RESPONSE_BYTES } from '../../sdk-ts/wire/frames.js';
import {
  encodeRelayed,
  parseRequest,
  type RelayedRequest,
  type RelayedResponse,
  textResponse,
} from '../../sdk-ts/wire/relay-http.js';
import type { Clock } from '../common/clock.js';
import { Conversation } from './conversation.js';

/** The same object for all the requests of one channel. */
export interface Requester {
  /** The channel's, in hexadecimal. */
  id: string;
}

export type Serve = (request: RelayedRequest, requester: Requester) => Promise<RelayedResponse>;
export type Post = (address: Uint8Array, payload: Uint8Array) => void;

interface Held extends Requester {
  channel: Channel;
  conversation: Conversation;
  heardAt: number;
}

const CAPS = { conversations: 1024, bytes: 64 * 1024 * 1024 };
/** Longer than any client waits in silence. */
const IDLE_SECONDS = 180;

export class Responder {
  readonly #serve: Serve;
  readonly #clock: Clock;
  readonly #caps: typeof CAPS;
  /** The one that has been silent longest comes first. */
  readonly #held = new Map<string, Held>();
  #bytes = 0;

  constructor(serve: Serve, clock: Clock, caps = CAPS) {
    this.#serve = serve;
    this.#clock = clock;
    this.#caps = caps;
  }

  /** `channel` is ours from now on. `post` sends a payload to an address. */
  receive(channel: Channel, payload: Uint8Array, post: Post): void {
    const message = channel.open(payload);
    const frame = message && decodeFrame(message);
    if (frame === undefined) {
      channel.free();
      return;
    }
    const id = hex.encode(channel.id());
    const held = this.#held.get(id) ?? this.#begin(id, channel, post);
    if (held.channel !== channel) channel.free();
    held.heardAt = this.#clock();
    this.#held.delete(id);
    this.#held.set(id, held);
    held.conversation.take(frame);
    this.sweep();
  }

  /** Whoever is dropped is told `lacking` at its next poll, and starts its request again. */
  sweep(): void {
    const { conversations, bytes } = this.#caps;
    for (const held of this.#held.values()) {
      const isFresh = this.#clock() - held.heardAt < IDLE_SECONDS;
      if (isFresh && this.#held.size <= conversations && this.#bytes <= bytes) return;
      this.#held.delete(held.id);
      held.conversation.close();
      held.channel.free();
    }
  }

  #begin(id: string, channel: Channel, post: Post): Held {
    const conversation = new Conversation({
      answer: (request) => this.#answer(request, held),
      send: (address, message) => post(address, channel.seal(message, entropy())),
      charge: (bytes) => {
        this.#bytes += bytes;
        if (bytes > 0) this.sweep();
      },
    });
    const held = { id, channel, conversation, heardAt: 0 };
    return held;
  }

  async #answer(bytes: Bytes, requester: Requester): Promise<Uint8Array> {
    try {
      const response = encodeRelayed(await this.#serve(parseRequest(bytes), requester));
      if (response.length <= MAX_RESPONSE_BYTES) return response;
      return encodeRelayed(textResponse(502, 'The answer is too long for a relay.'));
    } catch (error) {
      return encodeRelayed(textResponse(400, `${messageOf(error)}.`));
    }
  }
}
