/** A lookup at the visitor's directories, with a limit on its time and on the work for their gates. */

import type { Transport } from '../sdk-ts/client/transport.js';
import type { Progress } from '../sdk-ts/equix/prove.js';
import { PosternError } from '../sdk-ts/errors.js';
import { type LookupSettings, lookUp } from '../sdk-ts/lookup/look-up.js';
import type { LookupResult } from '../sdk-ts/lookup/result.js';
import { transport } from './own-requests.js';
import type { Settings } from './settings.js';
import { workMeter } from './work-meter.js';

interface LookupTerms extends Pick<LookupSettings, 'signal' | 'clientKey'> {
  /** Told of work as it is done. Returns how many more seconds of it are allowed. */
  charge(seconds: number): number;
}

/** Nothing is decoded until every directory in `directories` has finished, or this has passed. */
const TIMEOUT_MS = 120_000;

export function askDirectories(
  address: string,
  { directories, periodMinutes, capSeconds }: Settings,
  { charge, ...options }: LookupTerms,
): Promise<LookupResult> {
  const deadline = AbortSignal.timeout(TIMEOUT_MS);
  const connect = (): Transport => ({
    ...transport,
    send(url, init) {
      const signal = AbortSignal.any([deadline, ...(init.signal ? [init.signal] : [])]);
      return transport.send(url, { ...init, signal });
    },
  });
  const lap = workMeter();
  // Throwing here fails only the directory that wants the work. Aborting would fail them all.
  const onProgress = ({ fraction }: Progress): void => {
    if (charge(lap()) <= 0 && fraction < 1) {
      throw new PosternError(
        'too-expensive',
        'its gate asks for more work than the time cap allows',
      );
    }
  };
  const limits = { maxSeconds: capSeconds, onProgress };
  return lookUp(address, { ...options, ...limits, directories, periodMinutes }, connect);
}
