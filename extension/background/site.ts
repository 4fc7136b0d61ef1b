/** What the extension holds and does for one site. The protocol itself is the SDK's. */

import type { KeyGuard } from '../../sdk-ts/client/earn.js';
import { PassPurchases } from '../../sdk-ts/client/pass-purchases.js';
import { SiteClient } from '../../sdk-ts/client/site-client.js';
import { unshared } from '../../sdk-ts/wallet/storage.js';
import { type Holding, Wallet } from '../../sdk-ts/wallet/wallet.js';
import type { Failure, TabView } from '../messages.js';
import {
  afterFailure,
  afterSuccess,
  failureOf,
  isStopped,
  isSuspicious,
  Stop,
  standingFailure,
  type Trouble,
} from './failures.js';
import { KeyCheck, type KeyRecord } from './key-check.js';
import type { KeyLookups } from './key-lookups.js';
import { transport } from './own-requests.js';
import type { Vault } from './vault.js';
import { NOT_NEEDED, type Workshop } from './workshop.js';

/** Lives in `storage.session`, which is memory, and which New Identity empties. */
export interface SiteRecord {
  allowed?: boolean;
  kept?: boolean;
  wallet?: string;
  /** The keys that the site named last. */
  keys?: string[];
  keyCheck?: KeyRecord;
  trouble?: Trouble | undefined;
  /** When a link from another site last cost a token. */
  lastLinkedAt?: number;
  noStockingUntil?: number;
  pass?: { host: string; boughtAt: number; seconds: number } | undefined;
}

export interface SiteServices {
  workshop: Workshop;
  vault: Vault;
  lookups: KeyLookups;
  save(site: Site): void;
}

const STOCK = { full: 8, low: 4, batch: 4, most: 32 };
/** Each subdomain needs a pass of its own, so a foreign page could link a wallet empty. */
const LINK_INTERVAL_MS = 300_000;
/** Tokens that will soon expire do not count as stock. */
const FRESH_SECONDS = 6 * 3600;
const PAUSE_MS = { afterStocking: 10_000, afterFailure: 600_000, afterCancel: 3_600_000 };
/** Work varies with luck, and a batch that is cut off is lost whole. */
const ESTIMATE_MARGIN = 0.7;
const RENEW_AFTER_SHARE = 0.7;
const PASS_SHOULD_LAST_MS = 30_000;
const ATTEMPTS = 2;

export class Site {
  readonly name: string;
  readonly record: SiteRecord;
  readonly purchases = new PassPurchases();
  readonly #services: SiteServices;
  readonly #keyCheck: KeyCheck;
  readonly #retired = new AbortController();
  /** Counts the times that work was called off, since a wait for the key check is no job yet. */
  #interruptions = 0;
  #unsent: { token: string; challenge: string } | undefined;

  readonly #storage = unshared({
    get: () => this.record.wallet,
    set: async (_key, wallet) => {
      this.record.wallet = wallet;
      // A token leaves the disk before it is spent, or a restart would offer it again.
      if (this.record.kept) await this.#services.vault.write(this.name, wallet);
      this.#services.save(this);
    },
  });

  constructor(name: string, record: SiteRecord, services: SiteServices) {
    this.name = name;
    this.record = record;
    this.#services = services;
    record.keyCheck ??= { named: [], seen: [], lists: [] };
    this.#keyCheck = new KeyCheck(record.keyCheck, {
      directories: () => services.lookups.directories,
      lookUp: () => services.lookups.run(name, record.allowed ?? false, this.#retired.signal),
      onChange: () => this.#onKeyCheck(),
      now: () => Date.now() / 1000,
    });
  }

  get isStopped(): boolean {
    return this.#retired.signal.aborted || isStopped(this.record.trouble, Date.now());
  }

  get failure(): Failure | undefined {
    return standingFailure(this.record.trouble, Date.now());
  }

  get keyStatus(): TabView['keys'] {
    const { status, isChecking } = this.#keyCheck;
    const wasCaught = status === 'contradicted' || this.failure?.code === 'key-contradicted';
    if (wasCaught) return 'contradicted';
    return isChecking ? 'checking' : status;
  }

  /** The site is forgotten. Whatever is under way must neither carry on nor write to the disk. */
  retire(): void {
    this.#retired.abort();
    this.record.kept = false;
  }

  update(change: SiteRecord): void {
    Object.assign(this.record, change);
    this.#services.save(this);
  }

  fail(failure: Failure): void {
    this.update({ trouble: afterFailure(this.record.trouble, failure, Date.now()) });
  }

  succeed(): void {
    if (this.record.trouble) this.update({ trouble: afterSuccess(this.record.trouble) });
  }

  /** The tokens that the site would take. */
  async holdings(): Promise<Holding[]> {
    const holdings = await this.#wallet.holdings();
    return holdings.filter(({ key }) => this.record.keys?.includes(key) ?? true);
  }

  /** Runs even when we have stopped, or a directory could tell from our silence that we have. */
  async watchKeys(origin: string, challenge: string | undefined, isPage: boolean): Promise<void> {
    if (this.#services.lookups.directories.length === 0) return;
    // Whoever answers a bad challenge reports it.
    const keys = challenge
      ? await this.#client(origin)
          .acceptChallenge(challenge)
          .catch(() => undefined)
      : undefined;
    if (isPage) this.#keyCheck.notePage(keys);
    else if (keys) this.#keyCheck.noteChallenge(keys);
  }

  /** A token for the challenge: a stored one, or else a single new one, which is quickest. */
  async answer(origin: string, challenge: string): Promise<string | undefined> {
    const unsent = this.#unsent;
    this.#unsent = undefined;
    if (unsent?.challenge === challenge && this.#maySpend) return unsent.token;

    for (let attempt = 0; attempt < ATTEMPTS && !this.isStopped; attempt++) {
      try {
        const client = await this.#accept(origin, challenge);
        const stored = await client.wallet.take(this.record.keys ?? []);
        if (stored !== undefined) return stored;

        return await this.#services.workshop.run({
          site: this.name,
          purpose: 'enter',
          run: (options) => client.answer(challenge, options),
        });
      } catch (error) {
        if (error === NOT_NEEDED) break;
        this.fail(failureOf(error));
      }
    }
    return undefined;
  }

  /** Earns one token however long it takes, because the visitor has just agreed to that. */
  async earnPastCap(origin: string): Promise<boolean> {
    try {
      const client = await this.#accept(origin, undefined);
      await this.#services.workshop.run({
        site: this.name,
        purpose: 'enter',
        approved: true,
        run: (options) => client.stock(1, options),
      });
      return true;
    } catch (error) {
      if (error !== NOT_NEEDED) this.fail(failureOf(error));
      return false;
    }
  }

  /** Whether a navigation that another site started may cost a token now. If so, it is counted. */
  admitsLink(): boolean {
    if (Date.now() - (this.record.lastLinkedAt ?? 0) < LINK_INTERVAL_MS) return false;
    this.update({ lastLinkedAt: Date.now() });
    return true;
  }

  /** Fills the wallet if it is low. `challenge` is the header of a page on a calm day. */
  async stockUp(origin: string, challenge?: string): Promise<void> {
    if (this.isStopped) return;
    try {
      const client = await this.#accept(origin, challenge);
      const [fresh, held] = [await this.#countFresh(), await this.#wallet.balance()];
      const paused = Date.now() < (this.record.noStockingUntil ?? 0);
      if (fresh >= STOCK.low || held >= STOCK.most || paused || !this.#services.workshop.isIdle)
        return;

      await this.#earnAhead(client, Math.ceil((STOCK.full - fresh) / STOCK.batch) * STOCK.batch);
      if (this.record.trouble?.strikes === 0) this.record.trouble = undefined;
      // Tokens that are stale on arrival would otherwise be bought again at every page.
      const helped = (await this.#countFresh()) > fresh;
      this.#pauseStocking(helped ? PAUSE_MS.afterStocking : PAUSE_MS.afterFailure);
    } catch (error) {
      if (error === NOT_NEEDED) return;
      const last = failureOf(error);
      if (isSuspicious(last)) return this.fail(last);
      // Worth showing, but no reason to refuse to enter.
      if (!this.record.trouble?.strikes) this.record.trouble = { last, at: Date.now(), strikes: 0 };
      this.#pauseStocking(PAUSE_MS.afterFailure);
    }
  }

  /** Keeps a token that was never sent, for the next time that the same challenge comes. */
  giveBack(token: string, challenge: string): void {
    this.#unsent = { token, challenge };
  }

  /** Ends the work that is under way, or waiting to start. */
  interrupt(): void {
    this.#interruptions += 1;
    this.#services.workshop.end(this.name, NOT_NEEDED);
  }

  cancelWork(): void {
    const { workshop } = this.#services;
    const isStocking = workshop.workFor(this.name)?.purpose === 'stock';
    workshop.end(this.name, isStocking ? NOT_NEEDED : new Stop('cancelled'));
    this.#pauseStocking(PAUSE_MS.afterCancel);
  }

  /** A token was taken. `seconds` is the life of the pass that it bought, or 0 if none came. */
  notePass(host: string, seconds: number): void {
    this.update({ pass: { host, seconds, boughtAt: Date.now() } });
  }

  hasJustBoughtPass(host: string): boolean {
    const { pass } = this.record;
    return pass?.host === host && Date.now() - pass.boughtAt < PASS_SHOULD_LAST_MS;
  }

  /** A stored token, if the pass for `host` is near its end. Only the first caller gets one. */
  async renewal(host: string): Promise<string | undefined> {
    const { pass, keys = [] } = this.record;
    if (pass?.host !== host || this.isStopped) return undefined;
    const used = (Date.now() - pass.boughtAt) / (pass.seconds * 1000);
    if (!(used >= RENEW_AFTER_SHARE && used < 1 && this.#maySpend)) return undefined;
    this.update({ pass: undefined });
    return this.#wallet.take(keys).catch((error: unknown) => void this.fail(failureOf(error)));
  }

  /** Where `wanted` tokens would pass the cap, as many as fit are better than none. */
  async #earnAhead(client: SiteClient, wanted: number): Promise<void> {
    const earn = (count: number): Promise<void> =>
      this.#services.workshop.run({
        site: this.name,
        purpose: 'stock',
        run: (options) => client.stock(count, options),
      });
    try {
      await earn(wanted);
    } catch (error) {
      const { code, secondsNeeded = Infinity } = failureOf(error);
      if (code !== 'too-expensive') throw error;
      const seconds = this.#services.workshop.secondsToStock(this.name) * ESTIMATE_MARGIN;
      const affordable = Math.floor((wanted * seconds) / secondsNeeded);
      if (affordable < 1) throw error;
      await earn(Math.min(affordable, wanted));
    }
  }

  async #countFresh(): Promise<number> {
    return (await this.holdings())
      .filter(({ notAfter }) => notAfter > Date.now() / 1000 + FRESH_SECONDS)
      .reduce((sum, { count }) => sum + count, 0);
  }

  get #wallet(): Wallet {
    return new Wallet(this.name, this.#storage);
  }

  get #maySpend(): boolean {
    return this.#keyCheck.statusOf(this.record.keys ?? []) !== 'contradicted';
  }

  #client(origin: string, guard?: KeyGuard): SiteClient {
    return new SiteClient({ origin, transport, storage: this.#storage, guard });
  }

  async #accept(origin: string, challenge: string | undefined): Promise<SiteClient> {
    const client = this.#client(origin, this.#keyCheck);
    const before = this.#interruptions;
    if (challenge !== undefined) this.record.keys = await client.acceptChallenge(challenge);
    if (this.#interruptions !== before || this.#retired.signal.aborted) throw NOT_NEEDED;
    return client;
  }

  /** The answer may come after the wait for it has ended, and work has begun. */
  #onKeyCheck(): void {
    if (this.#keyCheck.status === 'contradicted' && !this.#keyCheck.isChecking) {
      this.fail({ code: 'key-contradicted' });
      this.interrupt();
    }
    this.#services.save(this);
  }

  #pauseStocking(milliseconds: number): void {
    this.update({ noStockingUntil: Date.now() + milliseconds });
  }
}
