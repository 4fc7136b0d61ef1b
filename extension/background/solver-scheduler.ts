/** Runs the solver for sites, within the time cap. Entering comes before stocking up. */

import { hasCode } from '../../sdk-ts/errors.js';
import type { Progress, WorkOptions } from '../../sdk-ts/index.js';
import type { Work } from '../messages.js';
import { keepingAwake, workMeter } from '../timers.js';
import { Stop } from './failures.js';
import type { WorkBudget } from './work-budget.js';

export interface JobRequest<Result = unknown> {
  site: string;
  purpose: Work['purpose'];
  /** The visitor has agreed to this piece of work, however long it takes. */
  approved?: boolean | undefined;
  /** It follows from another site's link. */
  isLinked?: boolean | undefined;
  run(options: WorkOptions): Promise<Result>;
}

/** Ends work that is no longer wanted. It is no failure. */
export const NOT_NEEDED = new Error('the work is no longer needed');

interface Job {
  work: Work;
  isLinked: boolean;
  controller: AbortController;
}

const MAX_JOBS = 3;
/** Stocking up leaves half of the cap for getting in. */
const STOCK_RESERVE = 0.5;
/** Before this much work, an estimate is too rough to give up on. */
const SECONDS_TO_TRUST_ESTIMATE = 2;

export class SolverScheduler {
  readonly #jobs = new Map<string, Job>();
  readonly #budget: WorkBudget;
  readonly #capSeconds: () => number;
  readonly #onChange: (site: string) => void;

  constructor(budget: WorkBudget, capSeconds: () => number, onChange: (site: string) => void) {
    this.#budget = budget;
    this.#capSeconds = capSeconds;
    this.#onChange = onChange;
  }

  get isIdle(): boolean {
    return this.#jobs.size === 0;
  }

  workFor(site: string): Work | undefined {
    return this.#jobs.get(site)?.work;
  }

  secondsToStock(site: string, isLinked: boolean): number {
    return this.#allowance({ site, purpose: 'stock', isLinked });
  }

  end(site: string, reason: Error): void {
    this.#jobs.get(site)?.controller.abort(reason);
    this.#jobs.delete(site);
  }

  async run<Result>(request: JobRequest<Result>): Promise<Result> {
    const { site, purpose, isLinked = false } = request;
    for (const [other, { work }] of this.#jobs) {
      if (other === site || work.purpose === 'stock') this.end(other, NOT_NEEDED);
    }
    for (const [other, job] of this.#jobs) {
      if (this.#jobs.size >= MAX_JOBS && job.isLinked && !isLinked) this.end(other, NOT_NEEDED);
    }
    if (this.#jobs.size >= MAX_JOBS) throw new Stop('busy');
    if (this.#allowance(request) <= 0) throw new Stop('too-expensive');

    const work = { purpose, fraction: 0, secondsLeft: undefined };
    const job: Job = { work, isLinked, controller: new AbortController() };
    this.#jobs.set(site, job);
    this.#onChange(site);
    try {
      return await keepingAwake(() =>
        request.run({ signal: job.controller.signal, onProgress: this.#meter(request, job) }),
      );
    } catch (error) {
      // The SDK has a limit too. The visitor wants to know how far off it was.
      if (hasCode(error, 'too-expensive')) throw new Stop('too-expensive', job.work.secondsLeft);
      throw error;
    } finally {
      if (this.#jobs.get(site) === job) this.#jobs.delete(site);
      this.#onChange(site);
    }
  }

  #allowance({ site, purpose, approved, isLinked }: Omit<JobRequest, 'run'>): number {
    if (approved) return Infinity;
    const cap = this.#capSeconds();
    const left = this.#budget.secondsLeft(site, cap, isLinked);
    return left - (purpose === 'stock' ? cap * STOCK_RESERVE : 0);
  }

  /** Charges for the work as it goes, and ends it once it has passed the cap or plainly will. */
  #meter(request: JobRequest, job: Job): (progress: Progress) => void {
    const lap = workMeter();
    let worked = 0;
    return (progress) => {
      const seconds = lap();
      worked += seconds;
      if (!request.approved) this.#budget.charge(request.site, seconds, job.isLinked);
      job.work = { ...job.work, ...progress };
      this.#onChange(request.site);

      const { secondsLeft, fraction } = progress;
      const expected = worked < SECONDS_TO_TRUST_ESTIMATE ? 0 : (secondsLeft ?? 0);
      if (fraction < 1 && expected >= this.#allowance(request)) {
        job.controller.abort(new Stop('too-expensive', secondsLeft && worked + secondsLeft));
      }
    };
  }
}
