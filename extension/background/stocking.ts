/** Earns a site's tokens ahead of need. */

import type { SiteClient } from '../../sdk-ts/client/site-client.js';
import { countOf, type Holding, type Wallet } from '../../sdk-ts/wallet/wallet.js';
import type { Failure } from '../messages.js';
import { failureOf, isSuspicious } from './failures.js';
import type { SiteRecord } from './site-record.js';
import { NOT_NEEDED, type SolverScheduler } from './solver-scheduler.js';

export interface StockedSite {
  readonly name: string;
  readonly record: SiteRecord;
  readonly wallet: Wallet;
  readonly isStopped: boolean;
  accept(origin: string, challenge: string | undefined): Promise<SiteClient>;
  holdings(): Promise<Holding[]>;
  update(change: SiteRecord): void;
  fail(failure: Failure): void;
}

const STOCK = { full: 8, low: 4, batch: 4, most: 32 };
/** Tokens that will soon expire do not count as stock. */
const FRESH_SECONDS = 6 * 3600;
const PAUSE_MS = { afterStocking: 10_000, afterFailure: 600_000, afterCancel: 3_600_000 };
/** Work varies with luck, and a batch that is cut off is lost whole. */
const ESTIMATE_MARGIN = 0.7;

export class Stocking {
  readonly #site: StockedSite;
  readonly #scheduler: SolverScheduler;

  constructor(site: StockedSite, scheduler: SolverScheduler) {
    this.#site = site;
    this.#scheduler = scheduler;
  }

  /** Fills the wallet if it is low. `challenge` is the header of a page that was not refused. */
  async fill(origin: string, challenge?: string, isLinked = false): Promise<void> {
    const site = this.#site;
    const { record } = site;
    if (site.isStopped) return;
    try {
      const client = await site.accept(origin, challenge);
      const [fresh, held] = [await this.#countFresh(), await site.wallet.balance('work')];
      const paused = Date.now() < (record.noStockingUntil ?? 0);
      if (fresh >= STOCK.low || held >= STOCK.most || paused || !this.#scheduler.isIdle) return;

      const wanted = Math.ceil((STOCK.full - fresh) / STOCK.batch) * STOCK.batch;
      await this.#earn(client, wanted, isLinked);
      if (record.trouble?.strikes === 0) record.trouble = undefined;
      // Tokens that are stale on arrival would otherwise be bought again at every page.
      const helped = (await this.#countFresh()) > fresh;
      this.pause(helped ? 'afterStocking' : 'afterFailure');
    } catch (error) {
      if (error === NOT_NEEDED) return;
      const last = failureOf(error);
      if (isSuspicious(last)) return site.fail(last);
      // Worth showing, but no reason to refuse to enter.
      if (!record.trouble?.strikes) site.update({ trouble: { last, at: Date.now(), strikes: 0 } });
      // Links may have used up their time, which says nothing about the visitor's.
      if (!isLinked || last.code !== 'too-expensive') this.pause('afterFailure');
    }
  }

  pause(reason: keyof typeof PAUSE_MS): void {
    this.#site.update({ noStockingUntil: Date.now() + PAUSE_MS[reason] });
  }

  /** Where `wanted` tokens would pass the cap, as many as fit are better than none. */
  async #earn(client: SiteClient, wanted: number, isLinked: boolean): Promise<void> {
    const job = { site: this.#site.name, purpose: 'stock', isLinked } as const;
    const earn = (count: number): Promise<void> =>
      this.#scheduler.run({ ...job, run: (options) => client.stock(count, options) });
    try {
      await earn(wanted);
    } catch (error) {
      const { code, secondsNeeded = Infinity } = failureOf(error);
      if (code !== 'too-expensive') throw error;
      const seconds = this.#scheduler.secondsToStock(job.site, isLinked) * ESTIMATE_MARGIN;
      const affordable = Math.floor((wanted * seconds) / secondsNeeded);
      if (affordable < 1) throw error;
      await earn(Math.min(affordable, wanted));
    }
  }

  async #countFresh(): Promise<number> {
    const holdings = await this.#site.holdings();
    return countOf(holdings.filter(({ notAfter }) => notAfter > Date.now() / 1000 + FRESH_SECONDS));
  }
}
