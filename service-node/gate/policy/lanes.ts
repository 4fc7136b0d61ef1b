/** Shares the site's slots among three lanes, in order, and within a lane by turns. */

import type { Stopwatch } from '../../common/clock.js';
import { FairQueue } from './fair-queue.js';
import { Limit, type Probe } from './limit.js';

export const LANES = ['member', 'work', 'unverified'] as const;
export type Lane = (typeof LANES)[number];

/** The unverified lane has two queues, so that a flood cannot crowd out those who have waited. */
export type QueueClass = 'member' | 'work' | 'waited' | 'stranger';

export interface Applicant {
  queueClass: QueueClass;
  /** A pass or a circuit. */
  flow: unknown;
  /** A stranger who should be challenged, not kept waiting, once the gate engages. */
  canAnswer?: boolean;
  /** An upload that has been admitted before. It is never turned away. */
  isResuming?: boolean;
  start(place: Place): void;
  turnAway(reason: 'engaged' | 'full' | 'late'): void;
}

/** A place in a queue, and then a slot. Every method may be called at any time. */
export interface Place {
  /** The site has the whole request. */
  sent(): void;
  answered(outcome: 'answered' | 'failed'): void;
  leave(): void;
}

interface Entry {
  applicant: Applicant;
  flow: unknown;
  place: Place;
  /** When it joined the queue, and later when it got its slot. */
  since: number;
  probe?: Probe;
}

export class LaneState {
  inFlight = 0;
  admitted = 0;
  turnedAway = 0;
  /** How long its requests keep a slot, as a running mean. */
  holdMs: number | undefined;
  /** Slots that went to others while it waited. */
  passedOver = 0;
}

const QUEUES: Record<QueueClass, { lane: Lane; capacity: number; maxWaitMs: number }> = {
  member: { lane: 'member', capacity: 2048, maxWaitMs: 30_000 },
  work: { lane: 'work', capacity: 2048, maxWaitMs: 30_000 },
  waited: { lane: 'unverified', capacity: 512, maxWaitMs: 30_000 },
  stranger: { lane: 'unverified', capacity: 512, maxWaitMs: 10_000 },
};
const QUEUE_CLASSES = Object.keys(QUEUES) as QueueClass[];

/** Higher lanes go first, but each lower lane keeps about this share of the site's capacity. */
const RESERVED_SHARE = 0.1;
/** A long poll or an endless response must not keep a slot. */
const LONGEST_HOLD_MS = 10_000;
const HOLD_SMOOTHING = 0.02;

export class Lanes {
  readonly states = { member: new LaneState(), work: new LaneState(), unverified: new LaneState() };
  pinnedLimit: number | undefined;
  readonly #stopwatch: Stopwatch;
  readonly #onOverflow: () => void;
  readonly #found = new Limit();
  readonly #inFlight = new Set<Entry>();
  readonly #queues: Record<QueueClass, FairQueue<Entry>> = {
    member: new FairQueue(),
    work: new FairQueue(),
    waited: new FairQueue(),
    stranger: new FairQueue(),
  };
  #strangersNext = false;
  #isDispatching = false;

  constructor(stopwatch: Stopwatch, onOverflow: () => void) {
    this.#stopwatch = stopwatch;
    this.#onOverflow = onOverflow;
  }

  get limit(): number {
    return this.pinnedLimit ?? this.#found.value;
  }

  /** Otherwise the site may well take more. */
  get knowsLimit(): boolean {
    return this.pinnedLimit !== undefined || this.#found.isKnown(this.#stopwatch());
  }

  get inFlight(): number {
    return this.#inFlight.size;
  }

  waitingIn(lane: Lane): number {
    const queues = this.#queues;
    return lane === 'unverified' ? queues.waited.size + queues.stranger.size : queues[lane].size;
  }

  /** How long the oldest request there has been waiting. */
  delayOf(where: QueueClass | Lane): number {
    if (where === 'unverified') return Math.max(this.delayOf('waited'), this.delayOf('stranger'));
    const { oldest } = this.#queues[where];
    return oldest ? this.#stopwatch() - oldest.since : 0;
  }

  /** One of the applicant's two methods is called once, perhaps at once, unless it leaves first. */
  enter(applicant: Applicant): Place {
    const { queueClass, flow, isResuming } = applicant;
    const place: Place = {
      sent: () => {
        if (this.#inFlight.has(entry)) entry.probe ??= this.#found.begin(this.#stopwatch());
      },
      answered: (outcome) =>
        entry.probe && this.#found.end(entry.probe, this.#stopwatch(), outcome),
      leave: () => this.#leave(entry, 'failed'),
    };
    const entry: Entry = { applicant, flow, place, since: this.#stopwatch() };
    const queue = this.#queues[queueClass];
    const isFull = queue.size >= QUEUES[queueClass].capacity && !isResuming;
    const loser = isFull ? (queue.displacedBy(flow) ?? entry) : undefined;
    queue.add(entry);
    if (loser) {
      this.#onOverflow();
      // Engaging may have made room.
      if (queue.size > QUEUES[queueClass].capacity) this.#turnAway(loser, 'full');
    }
    this.#dispatch();
    return place;
  }

  challengeStrangers(): void {
    for (const entry of this.#queues.stranger.items()) {
      if (entry.applicant.canAnswer) this.#turnAway(entry, 'engaged');
    }
  }

  tick(): void {
    const now = this.#stopwatch();
    for (const queueClass of QUEUE_CLASSES) {
      const { maxWaitMs } = QUEUES[queueClass];
      if (this.delayOf(queueClass) <= maxWaitMs) continue;
      for (const entry of this.#queues[queueClass].items()) {
        if (now - entry.since > maxWaitMs) this.#turnAway(entry, 'late');
      }
    }
    for (const entry of this.#inFlight) {
      if (now - entry.since <= LONGEST_HOLD_MS) break;
      this.#leave(entry, 'gave-up');
    }
    this.#dispatch();
  }

  #stateOf({ applicant }: Entry): LaneState {
    return this.states[QUEUES[applicant.queueClass].lane];
  }

  #turnAway(entry: Entry, reason: 'engaged' | 'full' | 'late'): void {
    const { applicant } = entry;
    if (applicant.isResuming || !this.#queues[applicant.queueClass].remove(entry)) return;
    if (reason !== 'engaged') this.#stateOf(entry).turnedAway += 1;
    applicant.turnAway(reason);
  }

  #leave(entry: Entry, outcomeIfUnanswered: 'failed' | 'gave-up'): void {
    this.#queues[entry.applicant.queueClass].remove(entry);
    if (!this.#inFlight.delete(entry)) return;
    const [state, now] = [this.#stateOf(entry), this.#stopwatch()];
    const held = now - entry.since;
    state.inFlight -= 1;
    state.holdMs = (state.holdMs ?? held) * (1 - HOLD_SMOOTHING) + held * HOLD_SMOOTHING;
    if (entry.probe) this.#found.end(entry.probe, now, outcomeIfUnanswered);
    this.#dispatch();
  }

  #dispatch(): void {
    if (this.#isDispatching) return;
    this.#isDispatching = true;
    try {
      for (let entry = this.#next(); entry; entry = this.#next()) {
        const state = this.#stateOf(entry);
        state.inFlight += 1;
        if (!entry.applicant.isResuming) state.admitted += 1;
        entry.since = this.#stopwatch();
        this.#inFlight.add(entry);
        entry.applicant.start(entry.place);
      }
    } finally {
      this.#isDispatching = false;
    }
  }

  #next(): Entry | undefined {
    const lane = this.#nextLane();
    if (lane !== 'unverified') return lane && this.#queues[lane].take();
    const { waited, stranger } = this.#queues;
    this.#strangersNext = !this.#strangersNext;
    return this.#strangersNext
      ? (stranger.take() ?? waited.take())
      : (waited.take() ?? stranger.take());
  }

  #nextLane(): Lane | undefined {
    const waiting = LANES.filter((lane) => this.waitingIn(lane) > 0);
    const isShort = (lane: Lane): boolean =>
      this.states[lane].inFlight < this.limit * RESERVED_SHARE;
    if (this.#inFlight.size >= this.limit) {
      // Rather than wait for slow requests of lower lanes, a lane may overdraw by its reserve.
      const [first = 'unverified'] = waiting;
      const mayOverdraw = first !== 'unverified' && this.pinnedLimit === undefined;
      return mayOverdraw && isShort(first) ? first : undefined;
    }
    const isOwed = (lane: Lane): boolean =>
      isShort(lane) && this.states[lane].passedOver + 1 >= 1 / RESERVED_SHARE;
    const chosen = waiting.find(isOwed) ?? waiting[0];
    for (const lane of waiting) {
      this.states[lane].passedOver = lane === chosen ? 0 : this.states[lane].passedOver + 1;
    }
    return chosen;
  }
}
