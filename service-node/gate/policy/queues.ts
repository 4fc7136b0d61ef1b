/** Who waits, and who goes next: the highest lane, and within it whoever has lately used least. */

import { FairTable } from '../../common/fair-table.js';
import type { Books } from './books.js';
import { CLASSES, LANES, type Lane, laneOf, type QueueClass } from './classes.js';
import type { Job } from './job.js';
import type { Room } from './room.js';
import { PACES, type Pace } from './route-table.js';

/** Room for all of a site's polls to come back at once after a restart. */
const CAPACITY: Record<QueueClass, number> = {
  member: 2048,
  work: 2048,
  waited: 512,
  short: 512,
  stranger: 2048,
};
/** A flood keeps this queue full, and each request in it takes memory. */
const STRANGERS_IN_SIEGE = 512;
/** Higher lanes go first, but each lower lane keeps about this share of the turns. */
const RESERVED_SHARE = 0.1;
const HIGHEST_FIRST = CLASSES.toReversed();

export class Queues {
  readonly #queues = Object.fromEntries(
    CLASSES.map((it) => [it, new FairTable<Job>(CAPACITY[it])]),
  ) as Record<QueueClass, FairTable<Job>>;
  /** How many of each pace wait, so that a queue with none that has room is not searched. */
  readonly #paces = Object.fromEntries(
    CLASSES.map((it) => [it, { quick: 0, new: 0, slow: 0 }]),
  ) as Record<QueueClass, Record<Pace, number>>;
  /** Turns that went to others while a lane waited. */
  readonly #passedOver: Record<Lane, number> = { member: 0, work: 0, unverified: 0 };
  readonly #books: Books;
  readonly #room: Room;
  /** The classes of the unverified lane, in the order of their turns. */
  #unverified = HIGHEST_FIRST.filter((it) => laneOf(it) === 'unverified');
  size = 0;

  constructor(books: Books, room: Room) {
    this.#books = books;
    this.#room = room;
  }

  /** Oldest first. */
  jobsIn(queueClass: QueueClass): IterableIterator<Job> {
    return this.#queues[queueClass].items();
  }

  waitingIn(lane: Lane): number {
    return this.#classesOf(lane).reduce((sum, it) => sum + this.#queues[it].size, 0);
  }

  /** How long the oldest request there has been waiting. */
  delayIn(lane: Lane, now: number): number {
    const since = (it: QueueClass): number => this.jobsIn(it).next().value?.since ?? now;
    return now - Math.min(...this.#classesOf(lane).map(since));
  }

  isFull(queueClass: QueueClass): boolean {
    return this.#queues[queueClass].size >= this.#queues[queueClass].capacity;
  }

  /** Sets the room for strangers, and returns the next who must go for it to hold. */
  fitStrangers(isEngaged: boolean): Job | undefined {
    const queue = this.#queues.stranger;
    queue.capacity = isEngaged ? STRANGERS_IN_SIEGE : CAPACITY.stranger;
    return queue.size > queue.capacity ? queue.loser : undefined;
  }

  /** Returns the request that lost its place, which may be this one. */
  add(job: Job): Job | undefined {
    const queue = this.#queues[job.queueClass];
    job.state = 'waiting';
    this.#count(job, 1);
    const loser = queue.set(job, Number(isBegun(job, job.since)), job.flow);
    if (loser) this.#count(loser, -1);
    return loser;
  }

  remove(job: Job): void {
    if (this.#queues[job.queueClass].delete(job)) this.#count(job, -1);
  }

  /** For a request that is waiting. */
  setPace(job: Job, pace: Pace): void {
    this.#count(job, -1);
    job.pace = pace;
    this.#count(job, 1);
  }

  /** Whether a newcomer may go at once. Whoever waits could not, or they would have gone. */
  mayStart(job: Job, now: number): boolean {
    const room = this.#room;
    const { queueClass, pace } = job;
    if (room.isClosedTo(queueClass, now)) return false;
    return room.hasRoomFor(queueClass, pace, false, now) && room.hasOwnRoom(job, now);
  }

  /** Counts a turn that a lane has had. */
  noteTurn(queueClass: QueueClass): void {
    const chosen = laneOf(queueClass);
    this.#passedOver[chosen] = 0;
    if (this.size === 0) return;
    for (const lane of LANES) {
      if (lane !== chosen && this.waitingIn(lane) > 0) this.#passedOver[lane] += 1;
    }
    if (chosen !== 'unverified') return;
    this.#unverified = [...this.#unverified.filter((it) => it !== queueClass), queueClass];
  }

  /** The next request that has room. It stays in the queue. */
  next(now: number): Job | undefined {
    if (this.size === 0) return undefined;
    for (const isOwed of [true, false]) {
      for (const lane of LANES) {
        if (isOwed && !this.#isOwed(lane, now)) continue;
        for (const queueClass of this.#classesOf(lane)) {
          const job = this.#bestIn(queueClass, isOwed, now);
          if (job) return job;
        }
      }
    }
    return undefined;
  }

  #isOwed(lane: Lane, now: number): boolean {
    if (lane === 'member' || this.#passedOver[lane] + 1 < 1 / RESERVED_SHARE) return false;
    const { byClass } = this.#books;
    const quick = (it: QueueClass): number => byClass[it].counted - byClass[it].long;
    const held = this.#classesOf(lane).reduce((sum, it) => sum + quick(it), 0);
    return held < RESERVED_SHARE * this.#room.limit(now);
  }

  #bestIn(queueClass: QueueClass, isOwed: boolean, now: number): Job | undefined {
    const [queue, room] = [this.#queues[queueClass], this.#room];
    if (queue.size === 0 || room.isClosedTo(queueClass, now)) return undefined;
    const paces = PACES.filter((pace) => room.hasRoomFor(queueClass, pace, isOwed, now));
    if (!paces.some((pace) => this.#paces[queueClass][pace] > 0)) return undefined;
    let [best, least]: [Job | undefined, number] = [undefined, Infinity];
    for (const job of queue.items()) {
      if (!paces.includes(job.pace)) continue;
      const used = isBegun(job, now) ? -1 : job.flow.usedMs(now);
      if (used < least && room.hasOwnRoom(job, now)) [best, least] = [job, used];
    }
    return best;
  }

  #classesOf(lane: Lane): QueueClass[] {
    return lane === 'unverified' ? this.#unverified : [lane];
  }

  #count({ flow, queueClass, pace }: Job, change: number): void {
    this.#paces[queueClass][pace] += change;
    this.size += change;
    flow.waiting += change;
  }
}

/** The end of an upload, or a part of a page that has begun. */
function isBegun({ heldBack, balance, demand, queueClass }: Job, now: number): boolean {
  const page = demand.kind === 'page' ? undefined : balance?.pageAt(now);
  return (
    heldBack !== undefined || (page !== undefined && (page.leftMs > 0 || queueClass === 'short'))
  );
}
