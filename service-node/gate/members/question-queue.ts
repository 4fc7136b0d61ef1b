/** Decides which question the site is asked next, and when. Nothing that a visitor sends makes it more often. */

import type { Stopwatch } from '../../common/clock.js';
import { FairTable } from '../../common/fair-table.js';

export interface Question {
  /** 0 to 3. The highest goes first. */
  rank: number;
  /** Never rejects. */
  ask(): Promise<void>;
}

/** One at a time, and then a pause: so many times as long as the answer took, within these limits. */
const PAUSE = { times: 4, leastMs: 500, mostMs: 40_000 };
const MAX_WAITING = 256;

export class QuestionQueue {
  readonly #stopwatch: Stopwatch;
  /** A flow has one place, and its latest question takes it. */
  readonly #questions = new Map<object, Question>();
  readonly #places = new FairTable<object>(MAX_WAITING);
  #isBusy = false;
  #isClosed = false;

  constructor(stopwatch: Stopwatch) {
    this.#stopwatch = stopwatch;
  }

  add(flow: object, question: Question): void {
    const earlier = this.#questions.get(flow)?.rank ?? -1;
    const rank = Math.max(question.rank, earlier);
    this.#questions.set(flow, { ...question, rank });
    const loser = rank > earlier ? this.#places.set(flow, rank, undefined) : undefined;
    if (loser) this.#questions.delete(loser);
    if (!this.#isBusy) void this.#askNext();
  }

  close(): void {
    this.#isClosed = true;
  }

  async #askNext(): Promise<void> {
    let next: [object, Question] | undefined;
    for (const entry of this.#questions) if (entry[1].rank > (next?.[1].rank ?? -1)) next = entry;
    this.#isBusy = next !== undefined;
    if (next === undefined || this.#isClosed) return;
    const [flow, question] = next;
    this.#questions.delete(flow);
    this.#places.delete(flow);
    const began = this.#stopwatch();
    await question.ask();
    const pause = Math.max(PAUSE.leastMs, PAUSE.times * (this.#stopwatch() - began));
    setTimeout(() => void this.#askNext(), Math.min(PAUSE.mostMs, pause)).unref();
  }
}
