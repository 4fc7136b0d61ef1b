/**
 * Where the site has lately refused visitors. One probed path may fail by itself, through a bug or a
 * rate limit of its own, so its refusal counts only if visitors fare no better.
 */

import type { Job } from './job.js';
import type { ProbeOutcome } from './target.js';

const SHEDS_LOAD = new Set([429, 503, 504]);
/** No answer, or what a front server answers when it has no connection left for the application. */
const DOWN = new Set([0, 500, 502]);
const LATELY_MS = 5000;

export function outcomeOf(status: number): ProbeOutcome {
  return DOWN.has(status) ? 'down' : SHEDS_LOAD.has(status) ? 'shed' : 'answered';
}

/** The latest two that differ, which is enough to have one that is not a given one. */
class Latest {
  #two: { key: string; at: number }[] = [];

  note(key: string, at: number): void {
    this.#two = [{ key, at }, ...this.#two.filter((it) => it.key !== key).slice(0, 1)];
  }

  hasOtherThan(key: string, now: number): boolean {
    return this.#two.some((it) => it.key !== key && now - it.at < LATELY_MS);
  }
}

export class Refusals {
  lastAt = -Infinity;
  readonly #latest = {
    shed: { parts: new Latest(), targets: new Latest() },
    down: { parts: new Latest(), targets: new Latest() },
  };

  note({ status, demand }: Job, now: number): void {
    const outcome = outcomeOf(status);
    if (outcome === 'answered') return;
    this.lastAt = now;
    this.#latest[outcome].parts.note(partOf(demand.target), now);
    this.#latest[outcome].targets.note(demand.target, now);
  }

  /**
   * Whether visitors have lately met the same on another part of the site. If `path` is the only way
   * known to the application, any other request will do.
   */
  bearOut(outcome: ProbeOutcome, path: string, isOnlyWay: boolean, now: number): boolean {
    if (outcome === 'answered') return false;
    const { parts, targets } = this.#latest[outcome];
    return isOnlyWay ? targets.hasOtherThan(path, now) : parts.hasOtherThan(partOf(path), now);
  }
}

function partOf(target: string): string {
  return /^\/[^/?]{0,32}/.exec(target)?.[0] ?? '';
}
