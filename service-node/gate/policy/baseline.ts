/** How long one of the gate's probes takes when the site has room. */

/** `slow` is a sign of a short queue at the site, and `late` of a site that does not cope. */
export type Verdict = 'quick' | 'slow' | 'late';

/** So few requests fill hardly any site. */
export const LIGHT_LOAD = 3;
const [SEVERAL, KEPT] = [4, 32];
const DOUBTFUL_MS = 500;
const NOISE = { usual: 0.2, factor: 8 };
const TAIL = { mostMs: 1500, fading: 0.995 };
/** With nothing to compare it with, a probe is late after this. */
const FIRST_DEADLINE_MS = 3000;
/** A first probe that took longer may have queued, so it takes a second to believe it. */
const PLAINLY_QUICK_MS = 300;

export class Baseline {
  /** Undefined until a probe has been answered. */
  meanMs: number | undefined;
  #spreadMs = 0;
  #answers = 0;
  /** How much one probe differs from the next, as a share of both. It shows sooner than the spread does. */
  #noise = 0;
  #pairs = 0;
  #last: { ms: number; load: number } | undefined;
  #samples: number[] = [];
  /** The longest that a probe has taken between two that were in time. */
  #tailMs = 0;
  /** What the last probe took, if it was late. Infinite if that was no chance. */
  #lateMs: number | undefined;
  /** The requests that were at the site when the samples were taken. */
  #load = Infinity;

  get wasUnderLoad(): boolean {
    return this.meanMs !== undefined && this.#load > LIGHT_LOAD;
  }

  get isTrusted(): boolean {
    return this.#answers > 1 || (this.meanMs ?? Infinity) <= PLAINLY_QUICK_MS;
  }

  /** Whether several probes have all been quicker than this. */
  isAlwaysUnder(ms: number): boolean {
    return this.#samples.length >= SEVERAL && this.#samples.every((it) => it < ms);
  }

  get lateMs(): number {
    if (this.meanMs === undefined) return FIRST_DEADLINE_MS;
    return Math.max(2 * this.meanMs + 4 * this.#spreadMs + 400, 1.5 * this.#tailMs);
  }

  /** From here on a probe is slow. */
  get slowMs(): number {
    const { meanMs = Infinity } = this;
    const byNoise = NOISE.factor * (this.#noise - NOISE.usual) * (this.meanMs ?? 0);
    return 1.3 * meanMs + Math.max(2 * this.#spreadMs, byNoise) + 10;
  }

  judge(ms: number): Verdict {
    return ms > this.lateMs ? 'late' : ms > this.slowMs ? 'slow' : 'quick';
  }

  /**
   * Only the lightest load that has been seen counts. Otherwise a flood that rose slowly enough
   * could teach the gate that any delay is usual.
   */
  add(ms: number, load: number): void {
    this.#answers += 1;
    const wasQueued = this.#samples.length === 1 && 2 * ms < (this.meanMs ?? 0);
    if (
      wasQueued ||
      (this.wasUnderLoad && load <= Math.max(LIGHT_LOAD, this.#load / 1.5)) ||
      this.meanMs === undefined
    )
      this.restart(ms, load);
    else if (load <= Math.max(LIGHT_LOAD, this.#load)) this.#keep(ms);
  }

  /**
   * For a probe beside long requests, which may or may not have been in its way. Without these, one
   * lucky probe would stay the measure for as long as an attacker keeps something open.
   */
  addDoubtful(ms: number, quickLoad: number): void {
    if (quickLoad <= LIGHT_LOAD && this.meanMs !== undefined) this.#keep(Math.min(ms, DOUBTFUL_MS));
  }

  /** For any probe with no long request in its way. */
  noteNoise(ms: number, load: number): void {
    const last = this.#last;
    this.#last = { ms, load };
    // A change in the load is no noise.
    if (!last || Math.abs(load - last.load) > Math.max(2, load / 4)) return;
    this.#pairs = Math.min(KEPT, this.#pairs + 1);
    this.#noise += (Math.abs(ms - last.ms) / (ms + last.ms || 1) - this.#noise) / (this.#pairs + 1);
  }

  /** Some pages are slow now and then with no queue, as when a cache expires. */
  noteAnswer(ms: number, verdict: Verdict, isSiteCalm: boolean): void {
    if (verdict === 'late') {
      this.#lateMs = this.#lateMs === undefined && isSiteCalm ? ms : Infinity;
      return;
    }
    const late = this.#lateMs ?? Infinity;
    this.#lateMs = undefined;
    this.#tailMs = Math.max(TAIL.fading * this.#tailMs, late <= TAIL.mostMs ? late : 0);
  }

  restart(ms: number, load: number): void {
    this.#samples = [];
    this.#load = load;
    this.#keep(ms);
  }

  #keep(ms: number): void {
    const samples = [...this.#samples, ms].slice(-KEPT);
    const mean = samples.reduce((sum, it) => sum + it, 0) / samples.length;
    this.#spreadMs = samples.reduce((sum, it) => sum + Math.abs(it - mean), 0) / samples.length;
    this.meanMs = mean;
    this.#samples = samples;
  }
}
