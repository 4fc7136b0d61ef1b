/** One path that the gate probes, and what an answer from it means. */

import { Baseline, LIGHT_LOAD, type Verdict } from './baseline.js';

/** `shed` is how a site says that it is overloaded. `down` may mean that, or that it has gone. */
export type ProbeOutcome = 'answered' | 'shed' | 'down';

/** The requests at the site. */
export interface Load {
  open: number;
  counted: number;
  long: number;
}

/** How things stood when a probe was sent. */
export interface Occasion {
  load: Load;
  isStrained: boolean;
  /** The limit on long requests has been lowered, and those at the site have outlasted that. */
  isSqueezed: boolean;
  /** The load is too light to explain a delay, so one that stays the same is what the path now takes. */
  maySettle: boolean;
  /** Whatever the probe takes becomes the baseline. */
  mayRebase: boolean;
}

/** What is quicker than this may never have reached the application. */
export const FILE_MS = 5;
/** A site that has gone has closed its connections. With more than this open, it has run out of them. */
const FEW_CONNECTIONS = 16;
const STEADY = { probes: 4, within: 0.2 };
const HEAT_SMOOTHING = 0.2;

export class Target {
  readonly path: string;
  readonly baseline = new Baseline();
  /** How often it has been delayed beside another path, which shows which of them needs a worker. */
  heat = 0;
  /** It fails whatever the load is. Undefined until that is known. */
  alwaysFails: boolean | undefined;
  #delays: number[] = [];

  constructor(path: string) {
    this.path = path;
  }

  get isFile(): boolean {
    return (this.baseline.meanMs ?? Infinity) < FILE_MS;
  }

  noteCompared(isDelayed: boolean): void {
    this.heat += HEAT_SMOOTHING * (Number(isDelayed) - this.heat);
  }

  /** `settled` is a delay that has just been taken for the new baseline. */
  judge(
    outcome: ProbeOutcome,
    ms: number,
    lagMs: number,
    occasion: Occasion,
  ): Verdict | 'unsure' | 'refused' | 'settled' {
    const { load, isStrained, isSqueezed } = occasion;
    if (outcome === 'answered' || load.open === 0) this.alwaysFails = outcome !== 'answered';
    if (outcome === 'shed' && !this.alwaysFails) return 'refused';
    if (outcome === 'down' && this.alwaysFails === false && load.open > FEW_CONNECTIONS)
      return 'refused';
    if (outcome === 'down') return 'quick';

    const { baseline } = this;
    if (load.long === 0) baseline.noteNoise(ms, load.counted);
    const verdict = baseline.judge(Math.max(0, ms - lagMs));
    baseline.noteAnswer(ms, verdict, !isStrained || load.counted <= LIGHT_LOAD);
    if (this.#hasSettled(verdict, ms, occasion)) {
      baseline.restart(ms, Math.min(LIGHT_LOAD, load.counted));
      return 'settled';
    }
    // A long request may have been in its way, however few there are.
    const isClear = verdict === 'quick' || (verdict === 'slow' && load.long === 0);
    if (isSqueezed && load.long > LIGHT_LOAD) baseline.addDoubtful(ms, load.counted - load.long);
    else if (isClear) baseline.add(ms, load.counted);
    return verdict === 'late' || baseline.isTrusted ? verdict : 'unsure';
  }

  /** The wait for a worker differs from one probe to the next, and a page's own time hardly does. */
  #hasSettled(verdict: Verdict, ms: number, { maySettle, mayRebase }: Occasion): boolean {
    const isFarOff = ms > 2 * (this.baseline.meanMs ?? 0) + 100;
    const isDelayed = verdict !== 'quick' && isFarOff && maySettle;
    this.#delays = isDelayed ? [...this.#delays, ms].slice(-STEADY.probes) : [];
    if (verdict !== 'quick' && mayRebase) return true;
    const isNear = (it: number): boolean => Math.abs(it - ms) <= STEADY.within * ms;
    return this.#delays.length === STEADY.probes && this.#delays.every(isNear);
  }
}
