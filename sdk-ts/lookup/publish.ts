/** Hands a directory a descriptor or key commitments. */

import type { Bytes } from '../wire/bytes.js';
import type { Depot, Reach } from './backend.js';
import { type Directory, hiddenKeyOf } from './directory-url.js';
import { depotAt } from './upload.js';

/**
 * Runs `publish` at each server that keeps `key`. Resolves once enough of them have it, to the
 * errors of the rest.
 */
export async function storeAt(
  directory: Directory,
  key: Uint8Array,
  reach: Reach,
  publish: (depot: Depot) => Promise<void>,
): Promise<unknown[]> {
  if (directory.kind === 'ring') {
    return (await import('./ring/store.js')).store(directory, key, reach, publish);
  }
  const client = reach.connect(directory.origin, hiddenKeyOf(directory));
  await publish(
    directory.kind === 'enclave'
      ? (await import('./enclave/client.js')).depotIn({ ...directory, ...reach, client })
      : depotAt(client),
  );
  return [];
}

/** With `mayBeHeld`, it is no failure if the server has this revision already, or a later one. */
export async function publishDescriptor(
  depot: Depot,
  text: string,
  { mayBeHeld = false } = {},
): Promise<void> {
  const refusal = await depot('descriptor', new TextEncoder().encode(text));
  if (refusal && !(mayBeHeld && refusal.code === 'old-revision')) throw refusal.error;
}

/** Resolves to the list that the server holds, if `list` does not continue it. */
export async function publishCommitments(
  depot: Depot,
  list: Bytes,
): Promise<Uint8Array | undefined> {
  const refusal = await depot('commitments', list);
  if (refusal && refusal.code !== 'not-continued') throw refusal.error;
  return refusal?.content;
}
