/** Keeps the descriptors of listed addresses fresh, by asking a tor for them. */

import { sleep } from '../../sdk-ts/common/async.js';
import { Backoff } from '../../sdk-ts/common/backoff.js';
import { messageOf } from '../../sdk-ts/errors.js';
import type { Log } from '../common/log.js';
import { TorControl } from '../tor/control.js';
import type { ControlAddress } from '../tor/credentials.js';
import { TorError } from '../tor/errors.js';
import { fetchDescriptor } from '../tor/fetch-descriptor.js';
import type { Directory } from './directory.js';
import { DirectoryRefusal } from './refusal.js';

export interface MirrorOptions {
  addresses: string[];
  torControl: ControlAddress;
  directory: Pick<Directory, 'publish'>;
  log: Log;
  /** From one fetch of an address to the next. */
  refreshMs: number;
  /** The first pause after a failure. It doubles, up to `refreshMs`. */
  retryMs?: number;
}

/** Each fetch takes a circuit, and tor builds at most 32 at a time. */
const FETCHES_AT_ONCE = 8;
const RETRY_MS = 2000;
const LONGEST_RECONNECT_MS = 30_000;

/** Tor asks each of an address's six relays once in 15 minutes, so 10 always leaves one. */
export function refreshMsFor(periodMinutes: number): number {
  return Math.min(10, periodMinutes / 12) * 60_000;
}

/** Runs until `signal` aborts, through any number of tor's restarts. */
export async function runMirror(options: MirrorOptions, signal: AbortSignal): Promise<void> {
  const { torControl, log, retryMs = RETRY_MS } = options;
  const backoff = new Backoff({ firstMs: retryMs, maxMs: LONGEST_RECONNECT_MS });
  while (!signal.aborted) {
    try {
      const control = await TorControl.connect({ address: torControl, signal });
      if (backoff.attempts > 0) log('the mirror has reached tor');
      backoff.reset();
      await mirrorThrough(control, options).finally(() => control.close());
    } catch (error) {
      if (!signal.aborted) log(`the mirror is waiting for tor: ${messageOf(error)}`);
    }
    await sleep(backoff.next(), signal);
  }
}

/** Rejects when the connection ends. */
async function mirrorThrough(control: TorControl, options: MirrorOptions): Promise<never> {
  const { addresses, refreshMs, retryMs = RETRY_MS, log } = options;
  const retry = { firstMs: retryMs, maxMs: refreshMs };
  const listings = addresses.map((address) => ({ address, dueAt: 0, misses: new Backoff(retry) }));
  const ended = new AbortController();
  control.onEnd((cause) => ended.abort(cause));
  const waiting = [...listings];

  const fetchInTurn = async (): Promise<void> => {
    while (!ended.signal.aborted) {
      const [listing] = waiting.sort((a, b) => a.dueAt - b.dueAt);
      if (listing === undefined) return;
      const dueIn = listing.dueAt - performance.now();
      if (dueIn > 0) {
        await sleep(dueIn, ended.signal);
        continue;
      }
      waiting.shift();
      const isFresh = await refresh(control, listing.address, options);
      if (ended.signal.aborted) return;
      if (isFresh) listing.misses.reset();
      listing.dueAt = performance.now() + (isFresh ? refreshMs : listing.misses.next());
      waiting.push(listing);
      // Said once for each outage, and without the address.
      if (listing.misses.attempts === 1) {
        const missing = listings.filter(({ misses }) => misses.attempts > 0).length;
        log(`the mirror got no descriptor for ${missing} of ${listings.length} addresses`);
      }
    }
  };
  await Promise.all(Array.from({ length: FETCHES_AT_ONCE }, fetchInTurn));
  throw await control.closed;
}

async function refresh(
  control: TorControl,
  address: string,
  { directory, log }: MirrorOptions,
): Promise<boolean> {
  try {
    const text = await fetchDescriptor(control, address);
    if (text !== undefined) await directory.publish(text);
    return text !== undefined;
  } catch (error) {
    // We have a newer one, or another relay's copy of this one.
    if (error instanceof DirectoryRefusal && error.code === 'old-revision') return true;
    if (!(error instanceof TorError))
      log(`the mirror cannot keep a descriptor: ${messageOf(error)}`);
    // Tor's own words may quote the address.
    else if (error.status) log(`tor refused the mirror's request with status ${error.status}`);
    return false;
  }
}
