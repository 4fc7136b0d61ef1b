/** Keeps the descriptors of listed addresses fresh, by asking a tor for them. */

import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../sdk-ts/errors.js';
import type { Log } from '../common/log.js';
import { type ControlAddress, TorControl } from '../tor/control.js';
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

interface Listing {
  address: string;
  dueAt: number;
  misses: number;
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
  for (let failures = 0; !signal.aborted; failures++) {
    try {
      const control = await TorControl.connect({ address: torControl, signal });
      if (failures > 0) log('the mirror has reached tor');
      failures = 0;
      await mirrorThrough(control, options).finally(() => control.close());
    } catch (error) {
      if (!signal.aborted) log(`the mirror is waiting for tor: ${messageOf(error)}`);
    }
    await pause(Math.min(retryMs * 2 ** failures, LONGEST_RECONNECT_MS), signal);
  }
}

/** Rejects when the connection ends. */
async function mirrorThrough(control: TorControl, options: MirrorOptions): Promise<never> {
  const { addresses, refreshMs, retryMs = RETRY_MS, log } = options;
  const listings = addresses.map((address): Listing => ({ address, dueAt: 0, misses: 0 }));
  const ended = new AbortController();
  control.onEnd((cause) => ended.abort(cause));
  const waiting = [...listings];

  const fetchInTurn = async (): Promise<void> => {
    while (!ended.signal.aborted) {
      const [listing] = waiting.sort((a, b) => a.dueAt - b.dueAt);
      if (listing === undefined) return;
      const dueIn = listing.dueAt - performance.now();
      if (dueIn > 0) {
        await pause(dueIn, ended.signal);
        continue;
      }
      waiting.shift();
      const isFresh = await refresh(control, listing.address, options);
      if (ended.signal.aborted) return;
      const delay = isFresh ? refreshMs : Math.min(retryMs * 2 ** listing.misses, refreshMs);
      listing.dueAt = performance.now() + delay;
      listing.misses = isFresh ? 0 : listing.misses + 1;
      waiting.push(listing);
      // Said once for each outage, and without the address.
      if (listing.misses === 1) {
        const missing = listings.filter(({ misses }) => misses > 0).length;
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

async function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  await sleep(milliseconds, undefined, { signal }).catch(() => {});
}
