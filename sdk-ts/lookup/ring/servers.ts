/** Asks several of a ring's servers at once: for its list, or to store a record. */

import { PosternError } from '../../errors.js';
import type { RingDirectory } from '../../net/directory-url.js';
import { fromUtf8 } from '../../wire/bytes.js';
import { liarsTolerated, listsAt, RING_FILE, RING_ROUTES } from '../../wire/ring.js';
import { openFile } from '../../wire/signed-file.js';
import { type Connector, httpUploader, NO_REUSE, type Uploader } from '../directory-client.js';
import { Ring } from './placement.js';

export type Outcomes<Result> = { values: Result[]; errors: unknown[] };

/** Slow servers get this much longer, or twice the time that the others took if that is more. */
const MIN_WAIT_MS = 5000;

/**
 * Asks all at once. Once `enough` have answered, the rest have a little longer: tor takes minutes
 * to give up on an onion service that is down.
 */
export async function gather<Item, Result>(
  items: readonly Item[],
  enough: number,
  ask: (item: Item, signal: AbortSignal) => Promise<Result>,
): Promise<Outcomes<Result>> {
  const [late, began] = [new AbortController(), performance.now()];
  const giveUp = (): void => late.abort(new PosternError('network', 'a server was too slow'));
  let [answers, timer] = [0, undefined as ReturnType<typeof setTimeout> | undefined];
  const outcomes = await settle(
    items.map(async (item) => {
      const result = await ask(item, late.signal);
      if (++answers === enough) {
        timer = setTimeout(giveUp, Math.max(MIN_WAIT_MS, 2 * (performance.now() - began)));
      }
      return result;
    }),
  );
  clearTimeout(timer);
  return outcomes;
}

/** Waits for all. Both lists keep the order of `promises`. */
export async function settle<Result>(promises: Promise<Result>[]): Promise<Outcomes<Result>> {
  const outcomes = await Promise.allSettled(promises);
  const values = outcomes.flatMap((it) => (it.status === 'fulfilled' ? [it.value] : []));
  const errors = outcomes.flatMap((it) => (it.status === 'rejected' ? [it.reason] : []));
  return { values, errors };
}

/** With the code of the first of `errors`, and the causes of all. */
export function tooFew(what: string, errors: unknown[]): PosternError {
  const [cause] = errors;
  const code = cause instanceof PosternError ? cause.code : 'directory-refused';
  const causes = new Set(errors.map((error) => (error as Error).message));
  return new PosternError(code, [what, ...causes].join('; '), { cause });
}

/** The ring in force, and the next if one is announced. Of several sources, the newest file wins. */
export async function fetchRings(
  { sources, signer }: RingDirectory,
  { connect, clock }: Connector,
): Promise<[Ring, ...Ring[]]> {
  const { values, errors } = await gather(sources, 1, async (origin, signal) => {
    const options = { signal, headers: NO_REUSE, maxBytes: RING_FILE.maxBytes };
    const body = await connect(origin).read(RING_ROUTES.list, undefined, options);
    return openFile(RING_FILE, fromUtf8(body), signer);
  });
  const [newest] = values.sort((a, b) => b.issued - a.issued);
  if (newest === undefined) throw tooFew("no server gave the ring's list", errors);
  const [current, ...later] = listsAt(newest, clock()).map((list) => new Ring(list));
  if (current) return [current, ...later];
  const message = "the ring's list has expired, or this computer's clock is wrong";
  throw new PosternError('directory-refused', message);
}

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
  const upload = async (url: string) => publish(httpUploader(connector.connect(new URL(url))));
  const uploads = [...all].map(upload);
  const overall = await settle(uploads);
  const { errors } = await settle(uploads.slice(0, urls.length));
  // Enough to be looked up, and to establish it even if the liars among them deny it.
  const needed = Math.max(list.threshold, 2 * liarsTolerated(list)) + 1;
  const stored = urls.length - errors.length;
  if (stored >= needed) return overall.errors;
  throw tooFew(`${stored} of the ring's servers took it, and ${needed} must`, errors);
}
