/** Simulated sites: a fixed number of workers with a queue in front, and paths that use them in different ways. */

import type { Simulator } from './simulator.js';

export interface Shape {
  workers: number;
  pageMs: number;
  /** What the front page takes, if that differs. */
  frontMs?: number | undefined;
  /** For paths that begin with `/slow`, and for any with `?slow`. */
  slowMs: number;
  /** `even` pages take the same time to within a fifth, and `uneven` ones anything. */
  timing: 'even' | 'uneven' | 'one in ten is slow';
  /** The front page and `/file…` never reach a worker. */
  hasFileServer: boolean;
  /** What the file server takes. */
  fileMs: number;
  /** It also answers for a page that does not exist. */
  answersMissing: boolean;
  streamsHoldWorker: boolean;
  /** With every worker taken, it answers 503. */
  sheds: boolean;
  /** The share of answers that a busy machine holds up on their way, with workers to spare. */
  hiccups: number;
  /** The status for a path that fails without taking a worker. */
  failure?: ((target: string) => number | undefined) | undefined;
}

export const USUAL_SHAPE: Shape = {
  workers: 4,
  pageMs: 40,
  slowMs: 2000,
  timing: 'even',
  hasFileServer: false,
  fileMs: 1,
  answersMissing: false,
  streamsHoldWorker: true,
  sheds: false,
  hiccups: 0,
};

/** Each serves about 100 pages a second. */
export const SITES = {
  even: {},
  'one worker': { workers: 1, pageMs: 10 },
  'a hundred workers': { workers: 100, pageMs: 1000, slowMs: 10_000 },
  uneven: { workers: 16, pageMs: 160, timing: 'uneven' },
  'files and pages': { workers: 8, pageMs: 80, timing: 'one in ten is slow' },
  'a static front page': { workers: 8, pageMs: 80, hasFileServer: true },
} satisfies Record<string, Partial<Shape>>;

const HICCUP_MS = 50;

/** A `failure` that works as nginx's `limit_req` with `nodelay` does, for visitors of one address. */
export function rateLimit(
  simulator: Simulator,
  { perSecond, burst, status }: { perSecond: number; burst: number; status: number },
): () => number | undefined {
  let [left, at] = [burst, simulator.now];
  return () => {
    left = Math.min(burst, left + (perSecond * (simulator.now - at)) / 1000);
    at = simulator.now;
    if (left < 1) return status;
    left -= 1;
    return undefined;
  };
}

export interface Listener {
  answer(status: number): void;
  end(): void;
}

export class SimulatedSite {
  readonly shape: Shape;
  served = 0;
  /** It does no work until then. */
  pausedUntil = 0;
  readonly #simulator: Simulator;
  readonly #waiting: (() => void)[] = [];
  #busy = 0;

  constructor(simulator: Simulator, shape: Partial<Shape> = {}) {
    this.#simulator = simulator;
    this.shape = { ...USUAL_SHAPE, ...shape };
  }

  /**
   * `/poll?MS` and `/hang` take no worker. `/events` and `/upload` last until the returned function
   * hangs up, which stops no other work.
   */
  request(target: string, listener: Listener): () => void {
    const [{ shape }, simulator] = [this, this.#simulator];
    const failure = shape.failure?.(target);
    const finish = (): void => {
      listener.answer(failure ?? 200);
      listener.end();
    };
    const reply = (ms: number, then?: () => void): void =>
      simulator.after(ms + Math.max(0, this.pausedUntil - simulator.now), () => {
        then?.();
        if (shape.hiccups > 0 && simulator.random() < shape.hiccups) {
          simulator.after(simulator.exponential(HICCUP_MS), finish);
        } else {
          finish();
        }
      });
    if (/^\/(events|upload)/.test(target)) return this.#hold(target, listener);
    if (failure !== undefined) reply(1);
    else if (target.startsWith('/poll')) reply(Number(/\d+$/.exec(target)?.[0] ?? 0));
    else if (this.#isFile(target)) reply(shape.fileMs);
    else if (!target.startsWith('/hang')) {
      this.#work(listener, () => {
        this.served += 1;
        reply(this.#timeFor(target), () => this.#free());
      });
    }
    return () => {};
  }

  #hold(target: string, listener: Listener): () => void {
    let [isGone, holdsWorker] = [false, false];
    const begin = (): void => {
      if (target.startsWith('/events'))
        this.#simulator.after(1, () => isGone || listener.answer(200));
    };
    if (!this.shape.streamsHoldWorker) begin();
    else {
      this.#work(listener, () => {
        holdsWorker = !isGone;
        if (holdsWorker) begin();
        else this.#simulator.after(0, () => this.#free());
      });
    }
    return () => {
      if (holdsWorker && !isGone) this.#simulator.after(1, () => this.#free());
      isGone = true;
    };
  }

  #isFile(target: string): boolean {
    const { hasFileServer, answersMissing } = this.shape;
    return (
      hasFileServer &&
      (/^\/($|file)/.test(target) || (answersMissing && target === '/postern-probe'))
    );
  }

  #timeFor(target: string): number {
    const [simulator, { pageMs, slowMs, frontMs, timing }] = [this.#simulator, this.shape];
    const jitter = 0.8 + 0.4 * simulator.random();
    if (/^\/slow|\?slow/.test(target)) return slowMs * jitter;
    if (target === '/' && frontMs !== undefined) return frontMs;
    if (timing === 'even') return pageMs * jitter;
    if (timing === 'uneven') return simulator.exponential(pageMs);
    return simulator.random() < 0.1 ? 10 * pageMs : 2;
  }

  #work(listener: Listener, begin: () => void): void {
    if (this.#busy < this.shape.workers) {
      this.#busy += 1;
      begin();
    } else if (this.shape.sheds) {
      this.#simulator.after(1, () => {
        listener.answer(503);
        listener.end();
      });
    } else {
      this.#waiting.push(begin);
    }
  }

  #free(): void {
    this.#busy -= 1;
    while (this.#busy < this.shape.workers && this.#waiting.length > 0) {
      this.#busy += 1;
      this.#waiting.shift()?.();
    }
  }
}
