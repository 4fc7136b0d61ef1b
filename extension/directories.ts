/** A lookup at the visitor's directories, with a limit on its time and on the work for their gates. */

import { anySignal } from '../sdk-ts/common/async.js';
import type { Progress } from '../sdk-ts/equix/prove.js';
import { PosternError } from '../sdk-ts/errors.js';
import { type LookupSettings, lookUp } from '../sdk-ts/lookup/lookup.js';
import type { LookupResult } from '../sdk-ts/lookup/result.js';
import type { Route } from '../sdk-ts/net/transport.js';
import { openRoute } from '../sdk-ts/relay/route.js';
import { transport } from './own-requests.js';
import type { Settings } from './settings.js';
import { workMeter } from './timers.js';

interface LookupLimits extends Pick<LookupSettings, 'signal' | 'clientKey'> {
  /** Told of work as it is done. Returns how many more seconds of it are allowed. */
  charge(seconds: number): number;
}

/** Nothing is decoded until every directory in `directories` has finished, or this has passed. */
const TIMEOUT_MS = 120_000;

export async function askDirectories(
  address: string,
  { directories, periodMinutes, capSeconds, via, allowTcb, attestationRoot }: Settings,
  { charge, ...options }: LookupLimits,
): Promise<LookupResult> {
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
  const terms = { ...options, maxSeconds: capSeconds, onProgress };
  const route = openRoute({ ...terms, via: via || undefined }, () => transport);
  const attestation = { allowTcb, attestationRoot: attestationRoot || undefined };
  const settings = { ...terms, ...attestation, directories, periodMinutes };
  return (await lookUp(address, settings, withTimeout(route))).result;
}

function withTimeout(route: Route): Route {
  const deadline = AbortSignal.timeout(TIMEOUT_MS);
  return {
    ...route,
    connect(origin, hidden) {
      const way = route.connect(origin, hidden);
      return {
        ...way,
        send(url, init) {
          return way.send(url, { ...init, signal: anySignal(deadline, init.signal) });
        },
      };
    },
  };
}
