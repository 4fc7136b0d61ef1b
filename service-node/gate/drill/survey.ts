/** Asks the site how it is: before the floods, and after each. */

import { sleep } from '../../../sdk-ts/common/async.js';
import { ruleOptionsFor } from '../rules.js';
import type { Clients } from './clients.js';
import { AS } from './load/circuit.js';
import type { Look } from './load/measure.js';
import type { Load } from './load/page.js';
import { type Plan, RAMP } from './plan.js';
import { type Capacity, type Fault, median, type Page, type Step, sum } from './report.js';
import type { TemporaryGate } from './temporary-gate.js';

const LOOKS = 5;
/** A slow page is looked at less often. */
const LOOKING_MS = 2000;
/** Twice as many at once must serve this much more, or the site is full. */
const GAIN = 1.2;
/** After a step so long, one without gain is believed. */
const LONG_STEP_MS = 2000;
/** The gate's and the clients' threads take turns, so their shares of the time add up. */
const DRILL_BUSY = 0.7;
const FAILED_SHARE = 0.05;
const RETRY_MS = 250;

export class Survey {
  readonly #plan: Plan;
  readonly #gate: TemporaryGate;
  readonly #clients: Clients;

  /** `gate` is in open mode. */
  constructor(plan: Plan, gate: TemporaryGate, clients: Clients) {
    this.#plan = plan;
    this.#gate = gate;
    this.#clients = clients;
  }

  /** The first load finds the page and warms its caches, so later ones give its time. */
  async look(asked: string): Promise<Page | Fault> {
    const first = await this.#clients.run('look', this.#order(asked));
    const { path, bytes } = first;
    const times: number[] = [];
    let fault = this.#faultIn(asked, first);
    while (!fault && times.length < LOOKS && first.ms + sum(times) < LOOKING_MS) {
      const load = await this.#clients.run('look', this.#order(path));
      fault = this.#faultIn(asked, load);
      times.push(load.ms);
    }
    const { host, settings } = this.#plan;
    const headers = Object.entries({ host, ...AS.browser }).flat();
    const { token } = ruleOptionsFor(settings.rules ?? [], 'GET', path, headers);
    return fault ?? { asked, path, ms: times.length > 0 ? median(times) : first.ms, bytes, token };
  }

  /** Doubles the requests at once until the site serves no more for it. */
  async capacity({ path, ms: pageMs }: Page): Promise<Capacity> {
    const { times, connections } = this.#plan;
    const endsAt = performance.now() + 1000 * times.ramp;
    const steps: Step[] = [];
    const best = (): number => Math.max(0, ...steps.map(({ perSecond }) => perSecond));
    const found = (limit: Capacity['limit']): Capacity => {
      const alone = Math.max(1000 / pageMs, steps[0]?.perSecond ?? 0);
      const atOnce = Math.max(1, Math.round(best() / alone));
      return { perSecond: best(), atOnce, limit, steps };
    };
    let withoutGain = 0;
    for (let atOnce = 1; atOnce <= Math.min(RAMP.mostAtOnce, connections); atOnce *= 2) {
      const order = { ...this.#order(path), atOnce, ms: Math.max(1000 * times.step, pageMs) };
      const { served, failed, ms, trouble, efforts } = await this.#clients.run('press', order);
      const perSecond = (1000 * served) / ms;
      withoutGain = perSecond > GAIN * best() ? 0 : withoutGain + 1;
      steps.push({ atOnce, served, failed, perSecond });
      const isFailing = failed > FAILED_SHARE * served || 2 * failed >= atOnce + 1;
      // A queue that outlasts the time limit is no error of the site's.
      if (isFailing && trouble === 'no-answer' && served > 0) return found('site');
      if (isFailing) return { ...found('errors'), trouble };
      const isDrillBusy = sum(efforts.map(({ busy }) => busy)) > DRILL_BUSY;
      const isLast = performance.now() + 2 * ms > endsAt || 2 * atOnce > RAMP.mostAtOnce;
      if (withoutGain >= (ms > LONG_STEP_MS || isLast ? 1 : 2)) {
        return found(isDrillBusy ? 'drill' : 'site');
      }
      if (isLast) return found(isDrillBusy ? 'drill' : 'bounds');
    }
    return found('bounds');
  }

  /** Waits until every page comes again, so that one load's backlog is not blamed on the next. */
  async recovery(pages: Page[]): Promise<Fault | undefined> {
    const endsAt = performance.now() + 1000 * this.#plan.times.recovery;
    for (const { path } of pages) {
      for (; ; await sleep(RETRY_MS)) {
        const left = endsAt - performance.now();
        const order = this.#order(path);
        order.answerMs = Math.max(order.answerMs, left);
        const fault = this.#faultIn(path, await this.#clients.run('look', order));
        if (fault === undefined) break;
        if (performance.now() + RETRY_MS > endsAt) return fault;
      }
    }
    return undefined;
  }

  #order(path: string): Look {
    return { entrance: this.#gate.entrance, path, answerMs: 1000 * this.#plan.times.answer };
  }

  #faultIn(path: string, { trouble, location }: Load): Fault | undefined {
    const detail = trouble === 'site-down' ? this.#gate.lastLine() : location;
    return trouble === undefined ? undefined : { path, trouble, detail };
  }
}
