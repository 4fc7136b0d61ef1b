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
      const message = 'its gate asks for more work than the time cap allows';
      throw new PosternError('too-expensive', message);
    }
  };
  const work = { ...options, maxSeconds: capSeconds, onProgress };
  const route = openRoute({ ...work, via: via || undefined }, () => transport);
  const attestation = { allowTcb, attestationRoot: attestationRoot || undefined };
  const settings = { ...work, ...attestation, directories, periodMinutes };
  return (await lookUp(address, settings, withTimeout(route))).result;
}

function withTimeout(route: Route): Route {
  const deadline = AbortSignal.timeout(TIMEOUT_MS);
  const connect: Route['connect'] = (origin, hidden) => {
    const inner = route.connect(origin, hidden);
    const send: typeof inner.send = (url, init) =>
      inner.send(url, { ...init, signal: anySignal(deadline, init.signal) });
    return { ...inner, send };
  };
  return { ...route, connect };
}
