/** What those who wait in the queues want, and how long they have been kept, as of one tick. */

import { CLASSES, type QueueClass } from './classes.js';
import { isPartOfPage, type Job } from './job.js';

/** A lane that has waited this long may take from those below it. */
const STARVED_MS = 1000;
const LONGEST_EXCUSE_MS = 5000;

type Delays = Record<'quick' | 'slow', number>;

export class Backlog {
  waiting = 0;
  /** What those on routes that are known to be quick would take, one after another. */
  workMs = 0;
  /** The longest that a page or a page's file has waited. */
  longestPageMs = 0;
  /** Which of the limits somebody waits for. */
  readonly wants = { quick: false, long: false };
  /** The longest that a flow with nothing at the site has waited. */
  readonly delays = Object.fromEntries(CLASSES.map((it) => [it, { quick: 0, slow: 0 }])) as Record<
    QueueClass,
    Delays
  >;

  /** The highest class that has paid and is kept waiting. */
  get starved(): QueueClass | undefined {
    return (['member', 'work'] as const).find(
      (it) => Math.max(this.delays[it].quick, this.delays[it].slow) > STARVED_MS,
    );
  }

  /** A request is slow from `slowMs` on. */
  add(job: Job, slowMs: number, now: number): void {
    const { route, flow, pace, since, expectedMs } = job;
    this.waiting += 1;
    this.wants[pace === 'quick' ? 'quick' : 'long'] = true;
    const { ms = 0 } = route.duration;
    if (ms <= slowMs && route.overdue === 0 && !route.hasLasted) this.workMs += ms;
    if (pace !== 'slow' && isPartOfPage(job)) {
      this.longestPageMs = Math.max(this.longestPageMs, now - since);
    }
    const isSlow = expectedMs > slowMs;
    if (flow.counted > (isSlow ? 0 : flow.long)) return;
    const [delays, waitedMs] = [this.delays[job.queueClass], now - Math.max(since, flow.servedAt)];
    // A slow request cannot expect its turn before another has ended.
    const excusedMs = Math.min(LONGEST_EXCUSE_MS, expectedMs);
    if (isSlow) delays.slow = Math.max(delays.slow, waitedMs - excusedMs);
    else if (pace === 'quick') delays.quick = Math.max(delays.quick, waitedMs);
  }
}
