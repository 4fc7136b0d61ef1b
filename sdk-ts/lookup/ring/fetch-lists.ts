import { PosternError } from '../../errors.js';
import { listsAt, MAX_RING_FILE_BYTES, openRingFile, RING_ROUTES } from '../../wire/ring.js';
import type { Connector } from '../backend.js';
import { HANG_UP } from '../directory-client.js';
import type { RingDirectory } from '../directory-url.js';
import { errorsOf, gather, tooFew, valuesOf } from './gather.js';
import { Ring } from './placement.js';

/** The ring in force, and the next if one is announced. Of several sources, the newest file wins. */
export async function fetchRings(
  { sources, signer }: RingDirectory,
  { connect, clock }: Connector,
): Promise<[Ring, ...Ring[]]> {
  const outcomes = await gather(sources, 1, async (origin, signal) => {
    const options = { signal, headers: HANG_UP, maxBytes: MAX_RING_FILE_BYTES };
    const body = await connect(origin).read(RING_ROUTES.list, undefined, options);
    return openRingFile(new TextDecoder().decode(body), signer);
  });
  const [newest] = valuesOf(outcomes).sort((a, b) => b.issued - a.issued);
  if (newest === undefined) throw tooFew("no server gave the ring's list", errorsOf(outcomes));
  const [current, ...later] = listsAt(newest, clock()).map((list) => new Ring(list));
  if (current) return [current, ...later];
  const message = "the ring's list has expired, or this computer's clock is wrong";
  throw new PosternError('directory-refused', message);
}
