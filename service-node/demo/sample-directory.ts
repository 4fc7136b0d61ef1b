/** A directory on loopback, filled with the descriptors of made-up services. */

import { loadOnion } from '../../sdk-ts/onion/module.js';
import { Periods } from '../../sdk-ts/onion/periods.js';
import { type Clock, systemClock } from '../common/clock.js';
import { listen } from '../common/http/listener.js';
import { Cleanup } from '../common/lifecycle.js';
import type { Log } from '../common/log.js';
import { openDirectory } from '../directory/directory.js';
import { RetryingTask } from '../gate/publisher/retrying-task.js';
import { SAMPLE_SIZES, sampleDescriptor, sampleIdentity } from './sample-descriptors.js';

export interface SampleDirectory {
  /** `HOST:PORT`. */
  address: string;
  /** The onion addresses that it holds. The first asks for proof of work. */
  samples: string[];
  /** Renews the samples if that is due, and resolves once lookups see all that was published. */
  settled(): Promise<void>;
  close(): Promise<void>;
}

const { small, medium, large } = SAMPLE_SIZES;
/** As in Tor, most are small. */
const SIZES = [...Array<number>(30).fill(small), medium, medium, medium, medium, large, large];
const SAMPLE_EFFORT = 120;
/** Clients begin to ask for a period an hour before it starts, so this is in good time. */
const RENEW_SECONDS = 1800;
const CHECK_MS = 10_000;

/** Resolves before it is filled. */
export async function openSampleDirectory(
  data: string,
  log: Log,
  clock: Clock = systemClock,
): Promise<SampleDirectory> {
  const periods = new Periods(await loadOnion());
  const services = SIZES.map((introductionPoints, at) => ({
    identity: sampleIdentity(),
    introductionPoints,
    suggestedEffort: at % 5 === 0 ? SAMPLE_EFFORT : undefined,
  }));
  const cleanup = new Cleanup();
  const settings = { data, price: 0, publishSeconds: 0 };
  const directory = cleanup.use(await openDirectory(settings, log, clock));
  const at = { host: '127.0.0.1', port: 0 };
  const listener = await listen(directory.handle, { ...at, log }).catch(cleanup.fail);

  const job = async (): Promise<number> => {
    const now = clock();
    const samplesFor = (period: number) =>
      services.map((it) => sampleDescriptor({ ...it, now, period, revision: now }));
    const samples = periods.toAsk(now).flatMap(samplesFor);
    await Promise.all(samples.map(({ text }) => directory.publish(text)));
    return RENEW_SECONDS;
  };
  const what = 'fill the sample directory';
  // By the clock and not by a long timer, which stands still while the computer sleeps.
  const renewal = new RetryingTask({ what, job, clock, onFailure: log });
  cleanup.defer(() => renewal.idle());
  cleanup.use(listener);
  cleanup.every(CHECK_MS, () => renewal.runIfDue());
  void renewal.run();

  return {
    address: listener.address,
    samples: services.map(({ identity }) => identity.address),
    async settled() {
      void renewal.runIfDue();
      await renewal.idle();
      await directory.settled();
    },
    close: cleanup.run,
  };
}
