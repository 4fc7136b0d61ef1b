/** Everything that is open at the site, and what of it counts against the limits. */

import { FairTable } from '../../common/fair-table.js';
import { Chain, type Link } from '../../common/http/chain.js';
import { CLASSES, type QueueClass, rankOf } from './classes.js';
import type { Job } from './job.js';
import { OpenJobs } from './open-jobs.js';
import { ROUTE_ALLOWANCE, type Route, type Scope } from './route-table.js';

/** Each has two connections, which take memory. */
const MAX_OPEN = 4096;
/** Each holds full buffers here. */
const MAX_SLOW_TRANSFERS = 768;

class Tally {
  open = 0;
  counted = 0;
  long = 0;
}

export class Books {
  /** Orphans are not among them. */
  readonly open = new OpenJobs(MAX_OPEN);
  /** Downloads that now wait for their visitor, and uploads that now wait for the site. */
  readonly slowTransfers = new FairTable<Job>(MAX_SLOW_TRANSFERS);
  /** These two are oldest first. */
  readonly counted = new Chain<Job>();
  readonly unconfirmed = new Chain<Job>();
  readonly byClass = Object.fromEntries(CLASSES.map((it) => [it, new Tally()])) as Record<
    QueueClass,
    Tally
  >;
  long = 0;
  /** The counted requests that will soon be done. */
  brief = 0;
  working = 0;
  /** The unconfirmed requests that share the site's allowance. */
  readonly pooled: Record<Scope, number> = { whole: 0, all: 0 };

  /** Returns the request that must end to make room, if any. */
  add(job: Job): Job | undefined {
    job.state = 'open';
    this.byClass[job.queueClass].open += 1;
    this.#enter(job, 1);
    return this.open.add(job);
  }

  /** Returns the transfer that must end to make room, if any. */
  noteBuffers(job: Job): Job | undefined {
    if (job.state === 'open' && job.hasFullBuffers) {
      return this.slowTransfers.set(job, rankOf(job.queueClass), job.flow);
    }
    this.slowTransfers.delete(job);
    return undefined;
  }

  /** All changes to what the counts depend on go through here. */
  change(job: Job, changes: Partial<Pick<Job, Counted>>): void {
    this.#enter(job, -1);
    Object.assign(job, changes);
    this.#enter(job, 1);
  }

  /** It stays counted. */
  orphan(job: Job): void {
    this.#close(job);
    job.state = 'orphan';
  }

  remove(job: Job): void {
    if (job.state === 'open') this.#close(job);
    job.state = 'done';
    this.#enter(job, -1);
    this.counted.remove(job.links.counted);
    this.unconfirmed.remove(job.links.unconfirmed);
  }

  #close(job: Job): void {
    this.open.delete(job);
    this.slowTransfers.delete(job);
    this.byClass[job.queueClass].open -= 1;
  }

  #countUnconfirmed({ unconfirmed }: Route, scope: Scope, sign: 1 | -1): void {
    if (unconfirmed[scope] + Math.min(0, sign) < ROUTE_ALLOWANCE) this.pooled[scope] += sign;
    unconfirmed[scope] += sign;
  }

  #enter(job: Job, sign: 1 | -1): void {
    const { flow, route } = job;
    if (job.isWorking) {
      this.working += sign;
      flow.working += sign;
    }
    if (job.isConfirmed) {
      job.standing.confirmed += sign;
    } else {
      this.#countUnconfirmed(route, 'all', sign);
      if (job.scope === 'whole') this.#countUnconfirmed(route, 'whole', sign);
      if (sign > 0) flow.unconfirmed.push(job);
      else flow.unconfirmed.splice(flow.unconfirmed.indexOf(job), 1);
    }
    if (sign > 0) {
      const { links } = job;
      links.unconfirmed = keepIf(!job.isConfirmed, this.unconfirmed, job, links.unconfirmed);
      links.counted = keepIf(!job.isParked, this.counted, job, links.counted);
    }
    if (job.isParked) return;
    const tally = this.byClass[job.queueClass];
    tally.counted += sign;
    flow.counted += sign;
    if (job.isOverdue) route.overdue += sign;
    if (!job.isLong && !job.isOverdue) this.brief += sign;
    if (!job.isLong) return;
    tally.long += sign;
    flow.long += sign;
    this.long += sign;
  }
}

/** One that is there already keeps its place in the order. */
function keepIf(
  belongs: boolean,
  chain: Chain<Job>,
  job: Job,
  link: Link<Job> | undefined,
): Link<Job> | undefined {
  if (belongs) return link?.isRemoved === false ? link : chain.add(job);
  chain.remove(link);
  return undefined;
}

type Counted = 'isConfirmed' | 'isParked' | 'isLong' | 'isOverdue' | 'isWorking' | 'standing';
