/** Reads request bodies, with caps on each one's size and time, and on all that are arriving. */

import type { IncomingMessage } from 'node:http';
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
  read(request: IncomingMessage, maxBytes: number): Promise<Buffer | undefined> {
    let length = 0;
    let buffer = Buffer.alloc(0);
    return new Promise((resolve, reject) => {
      const release = (): void => {
        // What still comes is dropped, not cut off, so that its sender gets to read the answer.
        request.off('data', take);
        this.#room += buffer.length;
        buffer = Buffer.alloc(0);
      };
      const refuse = (code: 'busy' | 'too-slow', message: string): void => {
        reject(new DirectoryRefusal(code, message));
        release();
      };
      // Copied into one buffer, since a list of one-byte chunks would take far more than its bytes.
      const take = (chunk: Buffer): void => {
        const end = length + chunk.length;
        const growth = end > buffer.length ? Math.min(maxBytes, 2 * end) - buffer.length : 0;
        if (end > maxBytes) {
          resolve(undefined);
          release();
        } else if (growth > this.#room) {
          refuse('busy', 'too many bodies are arriving');
        } else {
          this.#room -= growth;
          if (growth > 0) buffer = Buffer.concat([buffer], buffer.length + growth);
          length += chunk.copy(buffer, length);
        }
      };
      const timer = setTimeout(() => {
        refuse('too-slow', 'the body took too long to arrive');
        setImmediate(() => request.destroy());
      }, this.#bodyMs).unref();

      request.on('data', take);
      request.once('end', () => resolve(buffer.subarray(0, length)));
      request.once('close', () => {
        clearTimeout(timer);
        if (request.readableEnded) release();
        else refuse('too-slow', 'the body broke off');
      });
    });
  }
}
