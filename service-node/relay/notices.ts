/** A rendezvous's notices: how to call each hidden directory that uses it. */

import { hex } from '@scure/base';
import { type Bytes, equalPublic } from '../../sdk-ts/wire/bytes.js';
import { isGenuine, readNotice } from '../../sdk-ts/wire/notice.js';
import { LONGEST_SESSION_SECONDS, RELAY_ROUTES } from '../../sdk-ts/wire/relay.js';
import {
  type RelayedRequest,
  type RelayedResponse,
  textResponse,
} from '../../sdk-ts/wire/relay-http.js';
import type { Clock } from '../common/clock.js';
import type { Requester } from './responder.js';

const MAX_NOTICES = 4096;
const POSTED = { status: 204, headers: {}, body: new Uint8Array() };

export class Notices {
  readonly #key: Uint8Array;
  readonly #clock: Clock;
  readonly #capacity: number;
  readonly #held = new Map<string, { bytes: Bytes; expires: number }>();
  /** Each has paid for one set-up, and gets one signature checked. */
  readonly #checked = new WeakSet<Requester>();

  /** `key` is this relay's link key. */
  constructor(key: Uint8Array, clock: Clock, capacity = MAX_NOTICES) {
    this.#key = key;
    this.#clock = clock;
    this.#capacity = capacity;
  }

  serve({ method, path, body }: RelayedRequest, requester: Requester): RelayedResponse {
    if (method === 'POST' && path === RELAY_ROUTES.notice) return this.#post(body, requester);
    const held = this.#held.get(path.replace(`${RELAY_ROUTES.notice}?key=`, ''));
    if (held && held.expires > this.#clock()) return { status: 200, headers: {}, body: held.bytes };
    return textResponse(404, 'No hidden directory with that key is here now.');
  }

  sweep(): void {
    for (const [key, { expires }] of this.#held)
      if (expires <= this.#clock()) this.#held.delete(key);
  }

  #post(bytes: Bytes, requester: Requester): RelayedResponse {
    const { key, poster, expires } = readNotice(bytes);
    const name = hex.encode(key);
    const held = this.#held.get(name);
    if (held && equalPublic(held.bytes, bytes)) return POSTED;
    // Nothing is evicted, so a flood of new keys cannot push a directory out.
    if (!held && this.#held.size >= this.#capacity) return textResponse(503, 'There is no room.');

    const secondsLeft = expires - this.#clock();
    const isTimely = secondsLeft > 0 && secondsLeft <= LONGEST_SESSION_SECONDS;
    const isOlder = expires < (held?.expires ?? 0);
    if (!isTimely || isOlder) return textResponse(409, 'The notice is out of date.');
    if (hex.encode(poster) !== requester.id || this.#checked.has(requester)) {
      return textResponse(403, 'A session posts one notice, its own.');
    }
    this.#checked.add(requester);
    if (!isGenuine(bytes, this.#key)) return textResponse(403, 'The signature is wrong.');
    this.#held.set(name, { bytes: bytes.slice(), expires });
    return POSTED;
  }
}
