/** The requests that are open at the site, and which of them must end when there are too many. */

import { FairTable } from '../../common/fair-table.js';
import { Chain } from '../../common/http/chain.js';
import { rankOf } from './classes.js';
import type { Job } from './job.js';

export class OpenJobs {
  capacity: number;
  readonly #all = new Chain<Job>();
  /** Each is in one of these two. Nearly all are over before anybody has to lose a place. */
  readonly #unplaced = new Chain<Job>();
  readonly #places = new FairTable<Job>(Infinity);

  constructor(capacity: number) {
    this.capacity = capacity;
  }

  get size(): number {
    return this.#all.size;
  }

  /** Who would be the next to lose its place. */
  get loser(): Job | undefined {
    for (const job of this.#unplaced) {
      this.#unplaced.remove(job.links.unplaced);
      this.#places.set(job, rankOf(job.queueClass), job.flow);
    }
    return this.#places.loser;
  }

  /** Oldest first. */
  items(): Iterable<Job> {
    return this.#all;
  }

  /** Returns the one that lost its place, which may be this one. */
  add(job: Job): Job | undefined {
    job.links.open = this.#all.add(job);
    job.links.unplaced = this.#unplaced.add(job);
    const loser = this.size > this.capacity ? this.loser : undefined;
    if (loser) this.delete(loser);
    return loser;
  }

  delete(job: Job): void {
    this.#all.remove(job.links.open);
    this.#unplaced.remove(job.links.unplaced);
    if (this.#places.size > 0) this.#places.delete(job);
  }
}
