/** A gate's life: start, serve, and leave at SIGTERM or when a successor has its sockets. */

import { setFlagsFromString } from 'node:v8';
import { sleep } from '../../sdk-ts/common/async.js';
import { Cleanup, untilStopped } from '../common/lifecycle.js';
import { say } from '../common/log.js';
import type { ReadSettings } from './reload.js';
import { Drain } from './restart/drain.js';
import { findPredecessor } from './restart/predecessor.js';
import { Restarter } from './restart/restarter.js';
import { Signals } from './restart/signals.js';
import { type Surroundings, startGate } from './start.js';

/** Our own tor still holds the end of a response that the gate has finished. */
const TOR_FLUSH_MS = 3000;

/** What the first process still waits for when its own gate has gone. */
interface Remains {
  lastStatus: Promise<number | undefined>;
  torEnded: Promise<Error>;
}

export async function runGate(read: ReadSettings): Promise<void> {
  // V8 would let a flood's garbage grow to four times what is live before collecting it.
  setFlagsFromString('--heap-growing-percent=30');
  // Once some requests have lived long, V8 would put all later ones in the old heap, for good.
  setFlagsFromString('--no-allocation-site-pretenuring');
  const [signals, predecessor, atExit] = [new Signals(), findPredecessor(), new Cleanup()];
  try {
    const remains = await serve({ read, signals, predecessor, atExit });
    if (remains) await waitForLastGate(remains);
  } catch (error) {
    await predecessor?.tellFailure(error);
    if (!signals.stop.aborted || error !== signals.stop.reason) throw error;
  } finally {
    await atExit.run();
  }
}

async function serve(surroundings: Surroundings): Promise<Remains | undefined> {
  const { signals } = surroundings;
  const { stop, hurry } = signals;
  const [requests, duties] = [new Cleanup(), new Cleanup()];
  requests.defer(() => signals.onHangUp(undefined));
  try {
    const restarter = new Restarter(surroundings);
    const started = await startGate(surroundings, { requests, duties }, restarter.restart);
    await restarter.allow(started);
    const { gate, listeners } = started;
    const torEnded = listeners.ownTor?.ended ?? new Promise<never>(() => {});
    const orFail = async <T>(step: Promise<T>): Promise<T> => {
      const outcome = await Promise.race([step, torEnded]);
      if (outcome instanceof Error) throw outcome;
      return outcome;
    };

    const replaced = await orFail(Promise.race([restarter.replaced, untilStopped(stop)]));
    const drain = new Drain({ ...gate.settings, listeners: listeners.all, log: say, signals });
    listeners.isDraining = true;
    if (!replaced) {
      if (hurry.aborted) return undefined;
      const wasBusy = drain.inFlight > 0;
      await orFail(drain.beforeStop());
      if (listeners.ownTor && wasBusy && drain.inFlight === 0) await sleep(TOR_FLUSH_MS, hurry);
      return undefined;
    }
    const drained = drain.afterHandover();
    // It sees no more newcomers, and would log that the flood is over.
    await gate.monitor.close();
    await duties.run();
    await orFail(drained);
    return replaced.lastStatus && { lastStatus: replaced.lastStatus, torEnded };
  } finally {
    await duties.run().finally(requests.run);
  }
}

async function waitForLastGate({ lastStatus, torEnded }: Remains): Promise<void> {
  const outcome = await Promise.race([lastStatus, torEnded]);
  if (outcome instanceof Error) throw outcome;
  if (outcome === undefined) throw new Error('the gate was killed');
  process.exitCode = outcome;
}
