/** When a site's pass was bought, and when to renew it. The cookie itself is the browser's. */

import type { Wallet } from '../../sdk-ts/wallet/wallet.js';
import type { Failure } from '../messages.js';
import { failureOf } from './failures.js';
import type { SiteRecord } from './site-record.js';

interface PassHolder {
  readonly record: SiteRecord;
  readonly wallet: Wallet;
  readonly isStopped: boolean;
  readonly maySpend: boolean;
  update(change: SiteRecord): void;
  fail(failure: Failure): void;
}

const RENEW_AFTER_SHARE = 0.7;
const SHOULD_LAST_MS = 30_000;

export class Pass {
  readonly #site: PassHolder;

  constructor(site: PassHolder) {
    this.#site = site;
  }

  /** A token was taken. `seconds` is the life of the pass that it bought, or 0 if none came. */
  note(host: string, seconds: number): void {
    this.#site.update({ pass: { host, seconds, boughtAt: Date.now() } });
  }

  wasJustBought(host: string): boolean {
    const { pass } = this.#site.record;
    return pass?.host === host && Date.now() - pass.boughtAt < SHOULD_LAST_MS;
  }

  /** A stored token, if the pass for `host` is near its end. Only the first caller gets one. */
  async renewal(host: string): Promise<string | undefined> {
    const site = this.#site;
    const { pass, keys = [] } = site.record;
    if (pass?.host !== host || site.isStopped) return undefined;
    const used = (Date.now() - pass.boughtAt) / (pass.seconds * 1000);
    if (!(used >= RENEW_AFTER_SHARE && used < 1 && site.maySpend)) return undefined;
    site.update({ pass: undefined });
    return site.wallet.take(keys).catch((error: unknown) => void site.fail(failureOf(error)));
  }
}
