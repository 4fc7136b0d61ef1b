/**
 * What time at the site costs a pass. The going rate rises while passes that can pay it are kept
 * waiting, and falls while none are. So it settles where what is being spent buys what the site can
 * serve, whenever the tokens were earned.
 */

import type { Balance } from './balance.js';
import { laneOf, type QueueClass } from './classes.js';
import type { Job } from './job.js';

export const TARGET_DELAY_MS = 400;
/** Requests, beside the page itself, that a pass must be able to pay for before the page begins. */
const FILES_PER_PAGE = 9;
const PAGE_MS = 15_000;
/** Many pages begun in a cheap moment must not keep a low rate for good. */
const MOST_DISCOUNT = 4;
/** The rate may rise between a quote and the request. */
const MARGIN = 1.15;
export const MOST_FOR_PAGE = 1000;
/** A file counts as one request if it takes this long, and never as less than a hundredth. */
const FILE = { wholeMs: 200, least: 0.01 };
/** By how many powers of e a rate may move in a second. */
const SPEED = { up: 1, down: 0.25 };
const USUAL_RISE_MS = 20_000;
const SLACK_MS = 2000;

export class Rate {
  /** Tokens for each millisecond at the site. 0 while nobody is bidding. */
  perMs = 0;
  #slackMs = 0;

  /** `pressure` is the delay as a multiple of its target. */
  steer(pressure: number, elapsedMs: number, least: number, most: number): void {
    // A rate that nobody pays any more falls ever faster.
    this.#slackMs = pressure > 0 ? 0 : this.#slackMs + elapsedMs;
    const down = Math.min(SPEED.up, SPEED.down * (1 + this.#slackMs / SLACK_MS));
    const speed = pressure > 1 ? SPEED.up * Math.min(1, pressure - 1) : down * (pressure - 1);
    const next = (this.perMs || least) * Math.exp((speed * elapsedMs) / 1000);
    this.perMs = next > least ? Math.min(most, next) : 0;
  }
}

/** What decides a request's price. */
export type Priced = Pick<Job, 'queueClass' | 'expectedMs'>;

export class Tariff {
  /** Slow requests compete for other room than quick ones, so they have a rate of their own. */
  readonly rates = {
    member: { quick: new Rate(), slow: new Rate() },
    work: { quick: new Rate(), slow: new Rate() },
  };
  passRequests = 1;
  /** What an ordinary request takes, and from where on one is slow. */
  usualMs = 100;
  slowMs = 500;

  /** A probe that was held up must not raise the price of every page, so this rises only slowly. */
  noteUsual(ms: number, elapsedMs: number): void {
    this.usualMs = Math.min(ms, this.usualMs * Math.exp(elapsedMs / USUAL_RISE_MS));
  }

  /** The tokens that a pass needs to begin a page. */
  need(page: Priced): number {
    return Math.min(MOST_FOR_PAGE, MARGIN * this.#pagePrice(page));
  }

  /** Whether its pass can pay for it, counting what it has paid already. */
  isAffordable(job: Job, balance: Balance, now: number): boolean {
    if (this.#isCovered(job, balance, now)) return true;
    if (job.paid === 0 && balance.isUsedUp) return false;
    const isPage = job.demand.kind === 'page';
    const price = isPage
      ? this.#pagePrice(job)
      : job.expectedMs * this.#perMsFor(job, balance, now);
    return price === 0 || balance.tokens + job.paid >= price;
  }

  /** Takes the least that it can cost. That is taken as it queues, so that a count is exact. */
  reserve(job: Job): void {
    this.#settle(job, this.#least(job, 0));
  }

  /** Takes what it is expected to cost, so that requests sent together cannot each spend the same. */
  begin(job: Job, now: number): void {
    const { balance, demand, expectedMs, queueClass } = job;
    if (balance === undefined) return;
    if (demand.kind === 'page') {
      const { perMs } = this.#rateOf(queueClass, 'quick') ?? { perMs: 0 };
      // Twice, since requests take longer at a busy site.
      const leftMs = 2 * (1 + FILES_PER_PAGE) * this.usualMs;
      const requestsLeft = perMs > 0 ? FILES_PER_PAGE : 0;
      balance.page = { until: now + PAGE_MS, leftMs, requestsLeft, perMs };
    } else if (balance.page) {
      balance.page.requestsLeft -= 1;
    }
    this.#settle(job, Math.max(job.paid, expectedMs * this.#perMsFor(job, balance, now)));
  }

  /** For `ms` more at the site. */
  accrue(job: Job, ms: number, now: number): void {
    const { balance } = job;
    if (balance === undefined) return;
    job.owed += ms * this.#perMsFor(job, balance, now);
    if (balance.page) balance.page.leftMs -= ms;
    if (job.owed > job.paid) this.#settle(job, job.owed);
  }

  end(job: Job, now: number): void {
    this.#settle(job, Math.max(job.owed, this.#least(job, now - job.since)));
  }

  /** For the end of a slow upload, which pays for its own time but is no second request. */
  restart(job: Job): void {
    job.owed = 0;
    job.paid = this.#least(job, 0);
  }

  refund(job: Job): void {
    this.#settle(job, 0);
  }

  steer(lane: 'member' | 'work', pressure: Record<'quick' | 'slow', number>, ms: number): void {
    const least = 1 / (this.passRequests * this.usualMs);
    const most = MOST_FOR_PAGE / (MARGIN * (1 + FILES_PER_PAGE) * this.usualMs);
    this.rates[lane].quick.steer(pressure.quick, ms, Math.min(least, most / 2), most);
    this.rates[lane].slow.steer(pressure.slow, ms, Math.min(least, most / 2) / 10, most);
  }

  #isCovered({ demand, expectedMs, queueClass }: Job, balance: Balance, now: number): boolean {
    const page = balance.pageAt(now);
    if (!page || page.requestsLeft <= 0 || expectedMs > this.slowMs) return false;
    const going = this.#rateOf(queueClass, 'quick')?.perMs ?? 0;
    const isPart = demand.kind !== 'page' && demand.rule.token !== 'required';
    return isPart && going <= MOST_DISCOUNT * page.perMs;
  }

  #pagePrice(page: Priced): number {
    const quick = this.#rateOf(page.queueClass, 'quick')?.perMs ?? 0;
    const slow = this.#slowPerMs(page);
    const wholeMs = (1 + FILES_PER_PAGE) * this.usualMs;
    // An ordinary page's own time is left out, or the price would tell what others have asked for.
    const isCostly = page.expectedMs > Math.min(this.slowMs, wholeMs);
    const own = isCostly ? page.expectedMs * Math.max(quick, slow) : 0;
    return Math.min(MOST_FOR_PAGE / MARGIN, own + quick * wholeMs);
  }

  #perMsFor(job: Job, balance: Balance, now: number): number {
    const going = this.#rateOf(job.queueClass, 'quick')?.perMs ?? 0;
    const page = balance.pageAt(now);
    const kept = page && page.leftMs > 0 ? Math.max(page.perMs, going / MOST_DISCOUNT) : going;
    const slow = job.isOverdue ? this.#rateOf(job.queueClass, 'slow')?.perMs : undefined;
    return Math.max(Math.min(going, kept), slow ?? this.#slowPerMs(job));
  }

  #slowPerMs({ queueClass, expectedMs }: Priced): number {
    return expectedMs > this.slowMs ? (this.#rateOf(queueClass, 'slow')?.perMs ?? 0) : 0;
  }

  /** Nothing can be added to a pass from the waiting line, so it pays no going rate. */
  #rateOf(queueClass: QueueClass, pace: 'quick' | 'slow'): Rate | undefined {
    const lane = laneOf(queueClass);
    return lane === 'unverified' ? undefined : this.rates[lane][pace];
  }

  #least({ demand: { kind, rule } }: Job, ms: number): number {
    const isFile = kind === 'file' && rule.cost === undefined && rule.token !== 'required';
    const share = isFile ? Math.min(1, Math.max(FILE.least, ms / FILE.wholeMs)) : 1;
    return (share * (rule.cost ?? 1)) / this.passRequests;
  }

  #settle(job: Job, total: number): void {
    if (job.balance === undefined || total === job.paid) return;
    job.balance.charge(total - job.paid);
    job.paid = total;
  }
}
