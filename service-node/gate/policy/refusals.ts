/**
 * Whether a probe that the site refused means that it is full. One path may fail by itself, through a
 * bug or a rate limit of its own, so a refusal needs something to bear it out.
 */

import type { Job } from './job.js';

/** The statuses by which a site says that it is overloaded. */
export const SHEDS_LOAD = new Set([503, 504]);
const LATELY_MS = 2000;

export class Refusals {
  /** The latest two on different parts of the site, which is enough to have one that is elsewhere. */
  #latest: { part: string; at: number }[] = [];

  note({ status, demand }: Job, now: number): void {
    if (!SHEDS_LOAD.has(status)) return;
    const part = partOf(demand.target);
    this.#latest = [
      { part, at: now },
      ...this.#latest.filter((it) => it.part !== part).slice(0, 1),
    ];
  }

  /** Whether visitors have lately been refused on another part of the site than this path's. */
  areElsewhere(path: string, now: number): boolean {
    return this.#latest.some(({ part, at }) => part !== partOf(path) && now - at < LATELY_MS);
  }
}

function partOf(target: string): string {
  return /^\/[^/?]{0,32}/.exec(target)?.[0] ?? '';
}
