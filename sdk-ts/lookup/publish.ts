/** Hands a directory a descriptor or key commitments. */

import { type Directory, hiddenKeyOf } from '../net/directory-url.js';
import { type Bytes, utf8 } from '../wire/bytes.js';
import { type Connector, httpUploader, type Uploader } from './directory-client.js';

/**
 * Runs `publish` at each server that keeps `key`. Resolves once enough of them have it, to the
 * errors of the rest.
 */
export async function storeAt(
  directory: Directory,
  key: Uint8Array,
  connector: Connector,
  publish: (uploader: Uploader) => Promise<void>,
): Promise<unknown[]> {
  if (directory.kind === 'ring') {
    return (await import('./ring/servers.js')).store(directory, key, connector, publish);
  }
  const client = connector.connect(directory.origin, hiddenKeyOf(directory));
  if (directory.kind === 'enclave') {
    const { enclaveUploader } = await import('./enclave/client.js');
    await publish(enclaveUploader({ ...directory, ...connector, client }));
  } else {
    await publish(httpUploader(client));
  }
  return [];
}

/** With `mayBeHeld`, it is no failure if the server has this revision already, or a later one. */
export async function publishDescriptor(
  uploader: Uploader,
  text: string,
  { mayBeHeld = false } = {},
): Promise<void> {
  const refusal = await uploader('descriptor', utf8(text));
  if (refusal && !(mayBeHeld && refusal.code === 'old-revision')) throw refusal.error;
}

/** Resolves to the list that the server holds, if `list` does not continue it. */
export async function publishCommitments(
  uploader: Uploader,
  list: Bytes,
): Promise<Uint8Array | undefined> {
  const refusal = await uploader('commitments', list);
  if (refusal && refusal.code !== 'not-continued') throw refusal.error;
  return refusal?.content;
}
