/** The gate's answer to a refused request, kept until the front server comes for it. */

import { randomBytes } from 'node:crypto';
import { type IncomingMessage, type OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { lru } from 'tiny-lru';
import { beforeHead } from './head.js';

interface SavedResponse {
  status: number;
  headers: OutgoingHttpHeaders;
  body: Uint8Array | string | undefined;
}

/** A front server may read a refused upload to its end before it comes. */
const KEPT_MS = 600_000;
const MAX_KEPT = 4096;

/** A response that goes to `done` and not to a socket. Its body must come whole, with `end`. */
export function capturing(
  request: IncomingMessage,
  done: (answer: SavedResponse) => void,
): ServerResponse {
  const response = new ServerResponse(request);
  beforeHead(response, () => response.removeHeader('connection'));
  response.end = ((body?: SavedResponse['body']) => {
    done({ status: response.statusCode, headers: response.getHeaders(), body });
    return response;
  }) as ServerResponse['end'];
  return response;
}

export class SavedResponses {
  readonly #saved = lru<SavedResponse>(MAX_KEPT, KEPT_MS);

  /** Returns its name, which is a secret, since a response may deliver a pass. */
  keep(response: SavedResponse): string {
    const name = randomBytes(16).toString('base64url');
    this.#saved.set(name, response);
    return name;
  }

  take(name: string): SavedResponse | undefined {
    const response = this.#saved.get(name);
    this.#saved.delete(name);
    return response;
  }
}
