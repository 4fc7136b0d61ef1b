/**
 * Bytes move between the table's threads and are not copied. These threads make few objects, so
 * tens of megabytes of copies would pile up between two collections.
 */

import { MessageChannel } from 'node:worker_threads';

const { port1: closed } = new MessageChannel();
closed.close();

/** Those of the byte arrays among `values`, or in lists of pairs among them. */
export function buffersIn(values: unknown[]): ArrayBuffer[] {
  const arrays = values.flat(2).filter((it) => it instanceof Uint8Array);
  return [...new Set(arrays.map(({ buffer }) => buffer as ArrayBuffer))];
}

/** Frees them at once. */
export function discard(buffers: ArrayBuffer[]): void {
  closed.postMessage(undefined, buffers);
}
