/** When each token key is in force. Arithmetic on times in Unix seconds; no key is derived here. */

import { KEY_CLASSES, type KeyClass } from '../../../sdk-ts/wire/issuer-directory.js';

/** From `at` on, a class has new keys, and all that it had before are void. */
interface Generation {
  generation: number;
  at: number;
  /** The class has no key from `at` until then. */
  from?: number | undefined;
  /** It replaces only the keys that expire by then. */
  until?: number | undefined;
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
/** Longer than any list of commitments reaches back. */
const REMEMBERED_SECONDS = 14 * 86_400;

const FIRST: Generation = { generation: 0, at: 0 };

export class Schedule {
  readonly epochSeconds: Record<KeyClass, number>;
  /** In the order in which they were made. */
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

  lastGeneration(keyClass: KeyClass): number {
    const done = this.rotations.filter((it) => it.keyClass === keyClass && it.state === 'done');
    return done.at(-1)?.generation ?? 0;
  }

  /** The current term and then the previous one, if any. Setting the clock back revives no void key. */
  terms(keyClass: KeyClass, now: number): [Term, ...Term[]] {
    const termOf = (epoch: number): Term => {
      const of = this.#covering(keyClass, epoch).findLast(({ state }) => state === 'done');
      return this.#term(keyClass, epoch, of ?? FIRST);
    };
    const epoch = this.epochAt(keyClass, now);
    const [current, previous] = [termOf(epoch), termOf(epoch - 1)];
    const hasIssued = epoch > this.epochAt(keyClass, startOf(previous.of));
    return hasIssued ? [current, previous] : [current];
  }

  /** The same, without a term whose start is put off. */
  live(keyClass: KeyClass, now: number): Term[] {
    return this.terms(keyClass, now).filter(({ of }) => (of.from ?? now) <= now);
  }

  /** `live` gives the same for both classes from `now` to just before this. */
  steadyUntil(now: number): number {
    const starts = this.rotations.map(({ from = 0 }) => from).filter((from) => from > now);
    return Math.min(...starts, ...KEY_CLASSES.map((keyClass) => this.nextChange(keyClass, now)));
  }

  /** What is live at some time from `from` to just before `until`, if open proposals go through. */
  between(from: number, until: number, now: number): Term[] {
    return KEY_CLASSES.flatMap((keyClass) => {
      const first = this.epochAt(keyClass, from) - 1;
      const length = this.epochAt(keyClass, until - 1) - first + 1;
      return Array.from({ length }, (_, offset) => first + offset).flatMap((epoch) => {
        const inForce = this.#covering(keyClass, epoch).filter((it) => !isAbandoned(it, now));
        return [FIRST, ...inForce].flatMap((of, index) => {
          const [start, end] = [startOf(of), inForce[index]?.at ?? Infinity];
          const overlaps = start < until && end + SETTLING_SECONDS > from && start <= end;
          const hasTerm =
            epoch >= this.epochAt(keyClass, start) && epoch <= this.epochAt(keyClass, end);
          return overlaps && hasTerm ? [this.#term(keyClass, epoch, of)] : [];
        });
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
        const [stayed] = this.with(this.rotations.filter((it) => it.at < at)).terms(keyClass, at);
        return { ...stayed, notBefore: at };
      });
    const terms = [...this.between(from, until, now), ...reinstated];
    return terms.sort((a, b) => a.notBefore - b.notBefore || a.of.generation - b.of.generation);
  }

  /** The recent rotations, and of the older ones those that were in force before them. */
  stillNeeded(now: number): Rotation[] {
    const old = this.rotations.filter(({ at }) => at < now - REMEMBERED_SECONDS);
    const replaces = (later: Rotation, { keyClass, until = Infinity }: Rotation): boolean =>
      later.keyClass === keyClass && later.state === 'done' && (later.until ?? Infinity) >= until;
    const isReplaced = (rotation: Rotation, index: number): boolean =>
      old.slice(index + 1).some((later) => replaces(later, rotation));
    const inForce = old.filter((it, index) => it.state === 'done' && !isReplaced(it, index));
    return this.rotations.filter((it) => !old.includes(it) || inForce.includes(it));
  }

  #covering(keyClass: KeyClass, epoch: number): Rotation[] {
    const notAfter = (epoch + 2) * this.epochSeconds[keyClass];
    const ofClass = this.rotations.filter((it) => it.keyClass === keyClass);
    return ofClass.filter(({ until = Infinity }) => notAfter <= until);
  }

  #term(keyClass: KeyClass, epoch: number, of: Generation): Term {
    const seconds = this.epochSeconds[keyClass];
    const start = startOf(of);
    const notBefore = this.epochAt(keyClass, start) === epoch ? start : epoch * seconds;
    return { keyClass, epoch, of, notBefore, notAfter: (epoch + 2) * seconds };
  }
}

function startOf({ at, from = at }: Generation): number {
  return from;
}

/** A proposal lapses by itself, in case the gate that made it was killed. */
export function isAbandoned({ state, at }: Rotation, now: number): boolean {
  return state === 'withdrawn' || (state === 'proposed' && now >= at + PROPOSAL_SECONDS);
}
