/** Keeps a site's key commitments and descriptor in the directories that its operator chose. */

import { randomInt } from 'node:crypto';
import { utcMinute } from '../../../sdk-ts/common/text.js';
import { publishDescriptor } from '../../../sdk-ts/lookup/publish.js';
import type { AttestationOptions } from '../../../sdk-ts/net/directory-url.js';
import type { Onion } from '../../../sdk-ts/onion/module.js';
import type { Periods } from '../../../sdk-ts/onion/periods.js';
import type { ListedKey } from '../../../sdk-ts/wire/issuer-directory.js';
import type { Clock } from '../../common/clock.js';
import type { Log } from '../../common/log.js';
import { commit } from './commit.js';
import { type Destination, destination } from './destination.js';
import { OwnDescriptors } from './own-descriptors.js';
import { type Failure, RetryingTask } from './retrying-task.js';
import type { SignerProvider } from './signer-provider.js';

export interface KeySource {
  /** Another value after each rotation. */
  readonly schedule?: unknown;
  /** Every key that is live at some time from `from` to just before `until`, oldest first. */
  liveBetween(site: string, from: number, until: number): readonly ListedKey[];
}

/** Resolves to the text that a relay gave, or to all that a patched tor has made so far. */
export type FetchDescriptor = (address: string, signal: AbortSignal) => Promise<string | string[]>;

interface PublisherDeps {
  onion: Onion;
  periods: Periods;
  signers: SignerProvider;
  keys: KeySource;
  directories: readonly (string | URL)[];
  attestation?: AttestationOptions;
  socks: string | undefined;
  /** Without it, only commitments are published. */
  fetchDescriptor: FetchDescriptor | undefined;
  log: Log;
  clock: Clock;
}

const TICK_MS = 2000;
const DAY = 86_400;
const WARNING_SECONDS = 7 * DAY;
/** A directory may have lost its data. */
const RESEND_SECONDS = 3600;
/** tor asks each of a service's six relays at most once in 15 minutes. */
const FETCH_SECONDS = 180;
/** Asking a patched tor for its own copies costs the network nothing. */
const READ_SECONDS = 10;

/** Its `publish` methods never reject: they resolve to a line for each failure, and log it too. */
export class Publisher {
  readonly #deps: PublisherDeps;
  readonly #stopping = new AbortController();
  readonly #destinations: Destination[];
  readonly #descriptors: OwnDescriptors;
  readonly #fetching: RetryingTask[];
  readonly #sending: RetryingTask[];
  readonly #warning: RetryingTask;
  /** By period, one for each directory. */
  readonly #committing = new Map<number, RetryingTask[]>();
  #timer: NodeJS.Timeout | undefined;
  #schedule: unknown;

  constructor(deps: PublisherDeps) {
    const { onion, periods, signers, directories, socks, fetchDescriptor } = deps;
    this.#deps = deps;
    this.#destinations = directories.map((url) =>
      destination(url, socks, this.#stopping.signal, deps.clock, deps.attestation),
    );
    this.#descriptors = new OwnDescriptors(onion, signers.address, periods.minutes);
    this.#fetching = fetchDescriptor
      ? [this.#task('get the descriptor from tor', () => this.#fetch(fetchDescriptor))]
      : [];
    this.#sending = this.#destinations.map((to) =>
      this.#task(`publish the descriptor to ${to.host}`, () => this.#send(to)),
    );
    this.#warning = this.#task('check the signers', () => this.#warn());
  }

  /** From now on, publishes whatever is due. */
  start(): void {
    this.#timer ??= setInterval(() => void this.publishDue(), TICK_MS).unref();
    void this.publishDue();
  }

  publishDue(): Promise<string[]> {
    const commits = this.#commitTasks();
    // Another replica may have rotated, or this gate after a loss.
    if (this.#schedule !== this.#deps.keys.schedule) for (const it of commits) it.markDue();
    this.#schedule = this.#deps.keys.schedule;
    const tasks = [...commits, ...this.#fetching, ...this.#sending, this.#warning];
    return failuresOf(tasks.map((task) => task.runIfDue()));
  }

  /** Commits to the keys as they are now. Await this before issuing under a new one. */
  publishKeys(): Promise<string[]> {
    return failuresOf(this.#commitTasks().map((task) => task.run()));
  }

  /** Asks tor now, and sends what it gives. */
  async publishDescriptor(): Promise<string[]> {
    const failures = await failuresOf(this.#fetching.map((task) => task.run()));
    return failures.length > 0 ? failures : failuresOf(this.#sending.map((it) => it.run()));
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.#stopping.abort();
    const tasks = [...this.#committing.values(), this.#fetching, this.#sending].flat();
    await Promise.all(tasks.map((task) => task.idle()));
  }

  #task(what: string, job: () => Promise<number>): RetryingTask {
    const { clock, log } = this.#deps;
    const onFailure = (message: string): void => {
      if (!this.#stopping.signal.aborted) log(message);
    };
    return new RetryingTask({ what, job, clock, onFailure });
  }

  #commitTasks(): RetryingTask[] {
    const asked = this.#deps.periods.toAsk(this.#deps.clock());
    for (const period of this.#committing.keys()) {
      if (!asked.includes(period)) this.#committing.delete(period);
    }
    for (const period of asked.filter((it) => !this.#committing.has(it))) {
      const tasks = this.#destinations.map((to) =>
        this.#task(`publish the token keys to ${to.host}`, () => this.#commit(to, period)),
      );
      this.#committing.set(period, tasks);
    }
    return [...this.#committing.values()].flat();
  }

  async #commit(to: Destination, period: number): Promise<number> {
    const { onion, periods, signers, clock } = this.#deps;
    const signer = await signers.signerFor(period);
    const { from, until } = periods.span(period);
    const keys = this.#deps.keys.liveBetween(signers.address, from, until);
    const service = new onion.Service(signers.address, period, periods.minutes);
    try {
      await to.store(service.blindedKey(), (uploader) =>
        commit(onion, uploader, { service, signer, keys, now: clock() }),
      );
    } finally {
      service.free();
    }
    return jittered(RESEND_SECONDS);
  }

  async #fetch(fetchDescriptor: FetchDescriptor): Promise<number> {
    const { periods, signers, clock } = this.#deps;
    const fetched = await fetchDescriptor(signers.address, this.#stopping.signal);
    // The service has no introduction points yet.
    if (fetched.length === 0) return 0;
    const now = clock();
    if (this.#descriptors.offer([fetched].flat(), periods.toAsk(now), now)) {
      for (const task of this.#sending) task.markDue();
    }
    const seconds = Array.isArray(fetched) ? READ_SECONDS : FETCH_SECONDS;
    // Only a test network has periods short enough for this to matter.
    return Math.min(seconds, (periods.minutes * 60) / 8);
  }

  async #send(to: Destination): Promise<number> {
    const now = this.#deps.clock();
    const held = this.#descriptors.at(this.#deps.periods.toAsk(now), now);
    if (held.length === 0) return Number.POSITIVE_INFINITY;
    for (const { key, text } of held) {
      await to.store(key, (uploader) => publishDescriptor(uploader, text, { mayBeHeld: true }));
    }
    return jittered(Math.min(RESEND_SECONDS, ...held.map((it) => it.lifetimeSeconds / 3)));
  }

  async #warn(): Promise<number> {
    const { signers, clock, log } = this.#deps;
    const until = await signers.lastsUntil();
    if (until - clock() < WARNING_SECONDS) {
      const verb = until > clock() ? 'run' : 'ran';
      log(`the signers ${verb} out at ${utcMinute(until)}: replace the file with postern certify`);
    }
    return DAY / 2;
  }
}

async function failuresOf(runs: Promise<Failure>[]): Promise<string[]> {
  return (await Promise.all(runs)).filter((failure) => failure !== undefined);
}

/** From half to all of `seconds`. A fixed interval would link one period's blinded key to the next. */
function jittered(seconds: number): number {
  return (seconds * randomInt(500, 1000)) / 1000;
}
