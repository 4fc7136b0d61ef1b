import { liarsTolerated } from '../../wire/ring.js';
import type { Connector, Uploader } from '../backend.js';
import type { RingDirectory } from '../directory-url.js';
import { httpUploader } from '../upload.js';
import { fetchRings } from './fetch-lists.js';
import { errorsOf, tooFew } from './gather.js';

/** Publishes at the key's block, in the ring in force and in the next. Resolves to the failures. */
export async function store(
  directory: RingDirectory,
  key: Uint8Array,
  connector: Connector,
  publish: (uploader: Uploader) => Promise<void>,
): Promise<unknown[]> {
  const [current, ...later] = await fetchRings(directory, connector);
  const { urls, list } = current.blockOf(key);
  const all = new Set([...urls, ...later.flatMap((ring) => ring.blockOf(key).urls)]);
  const outcomes = await Promise.allSettled(
    [...all].map(async (url) => publish(httpUploader(connector.connect(new URL(url))))),
  );
  // Enough to be looked up, and to establish it even if the liars among them deny it.
  const needed = Math.max(list.threshold, 2 * liarsTolerated(list)) + 1;
  const errors = errorsOf(outcomes.slice(0, urls.length));
  const stored = urls.length - errors.length;
  if (stored >= needed) return errorsOf(outcomes);
  throw tooFew(`${stored} of the ring's servers took it, and ${needed} must`, errors);
}
