/** Reads request bodies, with caps on each one's size and time, and on all that are arriving. */

import type { IncomingMessage } from 'node:http';
import { untilAborted } from '../../sdk-ts/common/async.js';
import { readBody } from '../common/http/request.js';
import { DirectoryRefusal } from './refusal.js';

/** The largest query takes this long at 2 KB a second. */
const BODY_MS = 60_000;
/** In bytes received, not in requests, so that idle connections cannot use it up. */
const MAX_ARRIVING_BYTES = 64 * 1024 * 1024;

export class Bodies {
  readonly #bodyMs: number;
  #room: number;

  constructor(bodyMs = BODY_MS, room = MAX_ARRIVING_BYTES) {
    this.#bodyMs = bodyMs;
    this.#room = room;
  }

  /** Resolves to undefined if the body is longer than `maxBytes`. */
  async read(request: IncomingMessage, maxBytes: number): Promise<Uint8Array | undefined> {
    let reserved = 0;
    const reserve = (bytes: number): void => {
      if (bytes > this.#room) throw new DirectoryRefusal('busy', 'too many bodies are arriving');
      this.#room -= bytes;
      reserved += bytes;
    };
    const reading = readBody(request, maxBytes, reserve).finally(() => {
      this.#room += reserved;
    });
    const late = new AbortController();
    const timer = setTimeout(() => {
      late.abort(new DirectoryRefusal('too-slow', 'the body took too long to arrive'));
      setImmediate(() => request.destroy());
    }, this.#bodyMs).unref();
    request.once('close', () => clearTimeout(timer));
    return untilAborted(reading, late.signal).catch((error: unknown) => {
      if (error instanceof DirectoryRefusal) throw error;
      throw new DirectoryRefusal('too-slow', 'the body broke off');
    });
  }
}
