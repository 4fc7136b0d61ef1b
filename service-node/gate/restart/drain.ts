/** How long a gate that is leaving goes on serving. */

import { sleep } from '../../../sdk-ts/common/async.js';
import type { Listener } from '../../common/http/listener.js';
import type { Log } from '../../common/log.js';
import type { Settings } from '../settings/schema.js';
import type { Signals } from './signals.js';

const POLL_MS = 50;
/** A request that has lasted so long may be a download, and the listener stays open until it ends. */
const LONG_MS = 1000;
/** What a request gets that was taken just before the deadline. */
const LAST_REQUESTS_MS = 3000;
/** For a request that is on its way. Meanwhile nobody listens, unless there is a successor. */
const IDLE_GRACE_MS = { stopping: 500, replaced: 5000 };
/** Nobody waits for a gate that has been replaced, so its downloads may finish. */
const REPLACED_SECONDS = 3600;

interface DrainOptions extends Pick<Settings, 'drainSeconds'> {
  listeners: readonly Listener[];
  log: Log;
  signals: Pick<Signals, 'stop' | 'hurry'>;
}

export class Drain {
  readonly #listeners: readonly Listener[];
  readonly #log: Log;
  readonly #signals: Pick<Signals, 'stop' | 'hurry'>;
  readonly #seconds: number;
  readonly #began = performance.now();
  /** `drain-seconds` after the gate was first seen to be stopping. */
  #stopsAt: number | undefined;

  constructor({ listeners, log, signals, drainSeconds }: DrainOptions) {
    this.#listeners = listeners;
    this.#log = log;
    this.#signals = signals;
    this.#seconds = drainSeconds;
  }

  get inFlight(): number {
    return this.#listeners.reduce((sum, { inFlight }) => sum + inFlight, 0);
  }

  /** With no successor, closing the listener first would shut the site for as long as any download. */
  async beforeStop(): Promise<void> {
    const [began, seconds] = [this.#began, this.#seconds];
    if (this.inFlight > 0) {
      this.#log(`draining: up to ${seconds} s for requests in flight (${this.inFlight})`);
    }
    const isLong = (start: number): boolean => start < Math.max(began, performance.now() - LONG_MS);
    await this.#until(() => this.#isOverdue || !this.#starts().some(isLong));
    const isRecent = (start: number): boolean =>
      start > Math.max(began, performance.now() - LAST_REQUESTS_MS);
    await this.#finish(IDLE_GRACE_MS.stopping, () => !this.#starts().some(isRecent));
  }

  afterHandover(): Promise<void> {
    this.#log(`handed over to the new gate; requests still in flight here: ${this.inFlight}`);
    return this.#finish(IDLE_GRACE_MS.replaced, () => true);
  }

  async #finish(graceMs: number, mayCut: () => boolean): Promise<void> {
    const drained = new AbortController();
    void Promise.all(this.#listeners.map((it) => it.drain(graceMs))).then(() => drained.abort());
    const graceEnds = performance.now() + graceMs;
    const isCut = (): boolean => this.#isOverdue && performance.now() >= graceEnds && mayCut();
    await this.#until(() => drained.signal.aborted || isCut(), drained.signal);
    if (this.inFlight > 0) this.#log(`cutting off the requests still in flight (${this.inFlight})`);
  }

  async #until(isDone: () => boolean, wake?: AbortSignal): Promise<void> {
    while (!this.#signals.hurry.aborted && !isDone()) await sleep(POLL_MS, wake);
  }

  get #isOverdue(): boolean {
    const now = performance.now();
    if (this.#signals.stop.aborted) this.#stopsAt ??= now + this.#seconds * 1000;
    return now >= (this.#stopsAt ?? this.#began + Math.max(this.#seconds, REPLACED_SECONDS) * 1000);
  }

  #starts(): number[] {
    return this.#listeners.flatMap((listener) => listener.starts());
  }
}
