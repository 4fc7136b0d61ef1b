/** When each token key is in force. Arithmetic on times in Unix seconds; no key is derived here. */

import { KEY_CLASSES, type KeyClass } from '../../sdk-ts/wire/issuer-directory.js';

/** From `at` on, a class has new keys, and all that it had before are void. */
interface Generation {
  generation: number;
  at: number;
}

export interface Rotation extends Generation {
  keyClass: KeyClass;
  /** A proposed key is published but not yet used. */
  state: 'proposed' | 'done' | 'withdrawn';
}

/** One key of each type that the class has. */
export interface Term {
  keyClass: KeyClass;
  epoch: number;
  of: Generation;
  notBefore: number;
  notAfter: number;
}

/** Clients allow the old key five minutes past the new one's start. A proposal lapses before that. */
export const PROPOSAL_SECONDS = 240;
/** By then every replica has heard of the outcome. */
export const SETTLING_SECONDS = 300;

const FIRST: Generation = { generation: 0, at: 0 };

export class Schedule {
  readonly epochSeconds: Record<KeyClass, number>;
  /** Oldest first. */
  readonly rotations: readonly Rotation[];

  constructor(epochSeconds: Record<KeyClass, number>, rotations: readonly Rotation[]) {
    this.epochSeconds = epochSeconds;
    this.rotations = rotations;
  }

  with(rotations: readonly Rotation[]): Schedule {
    return new Schedule(this.epochSeconds, rotations);
  }

  epochAt(keyClass: KeyClass, time: number): number {
    return Math.floor(time / this.epochSeconds[keyClass]);
  }

  nextChange(keyClass: KeyClass, time: number): number {
    return (this.epochAt(keyClass, time) + 1) * this.epochSeconds[keyClass];
  }

  /** The current term and then the previous one, if any. Setting the clock back revives no void key. */
  live(keyClass: KeyClass, now: number): [Term, ...Term[]] {
    const of = this.#of(keyClass).findLast(({ state }) => state === 'done') ?? FIRST;
    const epoch = this.epochAt(keyClass, now);
    const current = this.#term(keyClass, epoch, of);
    const hasPrevious = epoch > this.epochAt(keyClass, of.at);
    return hasPrevious ? [current, this.#term(keyClass, epoch - 1, of)] : [current];
  }

  /** What is live at some time from `from` to just before `until`, if open proposals go through. */
  between(from: number, until: number, now: number): Term[] {
    return KEY_CLASSES.flatMap((keyClass) => {
      const standing = this.#of(keyClass).filter((rotation) => !isAbandoned(rotation, now));
      return [FIRST, ...standing].flatMap((of, index) => {
        const end = standing[index]?.at ?? Infinity;
        if (of.at >= until || end + SETTLING_SECONDS <= from) return [];
        const first = Math.max(this.epochAt(keyClass, from) - 1, this.epochAt(keyClass, of.at));
        const last = this.epochAt(keyClass, Math.min(end, until - 1));
        const epochs = Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
        return epochs.map((epoch) => this.#term(keyClass, epoch, of));
      });
    });
  }

  /**
   * What to commit to for that time, oldest first. A directory may hold the key of an abandoned
   * rotation as the newest. An entry cannot be removed, so the key that stayed is listed again with
   * the same start, which replaces it.
   */
  toCommit(from: number, until: number, now: number): Term[] {
    const reinstated = this.rotations
      .filter((it) => isAbandoned(it, now) && it.at < until && it.at + SETTLING_SECONDS > from)
      .map(({ keyClass, at }) => {
        const [stayed] = this.with(this.rotations.filter((it) => it.at < at)).live(keyClass, at);
        return { ...stayed, notBefore: at };
      });
    const terms = [...this.between(from, until, now), ...reinstated];
    return terms.sort((a, b) => a.notBefore - b.notBefore);
  }

  #of(keyClass: KeyClass): Rotation[] {
    return this.rotations.filter((rotation) => rotation.keyClass === keyClass);
  }

  #term(keyClass: KeyClass, epoch: number, of: Generation): Term {
    const seconds = this.epochSeconds[keyClass];
    const notBefore = this.epochAt(keyClass, of.at) === epoch ? of.at : epoch * seconds;
    return { keyClass, epoch, of, notBefore, notAfter: (epoch + 2) * seconds };
  }
}

/** A proposal lapses by itself, in case the gate that made it was killed. */
export function isAbandoned({ state, at }: Rotation, now: number): boolean {
  return state === 'withdrawn' || (state === 'proposed' && now >= at + PROPOSAL_SECONDS);
}
