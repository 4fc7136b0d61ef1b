/** What the extension holds and does for one site. The protocol itself is the SDK's. */

import type { KeyGuard } from '../../sdk-ts/client/issuance.js';
import { PassPurchases } from '../../sdk-ts/client/pass-purchases.js';
import { PassRoute } from '../../sdk-ts/client/pass-route.js';
import { stockIntoPass } from '../../sdk-ts/client/pass-stock.js';
import { MAX_PASS_SECONDS, workIntoPass } from '../../sdk-ts/client/pass-work.js';
import { SiteClient, settleForLess } from '../../sdk-ts/client/site-client.js';
import { KeyCheck } from '../../sdk-ts/lookup/key-check.js';
import type { PassSlot } from '../../sdk-ts/net/transport.js';
import { unshared } from '../../sdk-ts/wallet/tab-lock.js';
import { type Holding, Wallet } from '../../sdk-ts/wallet/wallet.js';
import type { Failure, TabView } from '../messages.js';
import { issuerRouteThrough, transport } from '../own-requests.js';
import { keepingAwake } from '../timers.js';
import {
  afterFailure,
  afterLinkFailure,
  afterSuccess,
  currentFailure,
  failureOf,
  isStopped,
  isWorthARetry,
  Stop,
} from './failures.js';
import type { KeyLookups } from './key-lookups.js';
import { afterSpend, hadPartInSpending } from './link-limits.js';
import { Membership } from './membership.js';
import { formatKept, type SiteRecord } from './site-record.js';
import { type JobRequest, NOT_NEEDED, type SolverScheduler } from './solver-scheduler.js';
import { Stocking } from './stocking.js';
import type { Vault } from './vault.js';

export interface SiteServices {
  scheduler: SolverScheduler;
  vault: Vault;
  lookups: KeyLookups;
  via(): string;
  save(site: Site): void;
}

/** What gets a refused request in. */
export interface Answer {
  token: string;
  /** A new pass with the rest of what the request needs, if one token is too little. */
  prepaid?: { origin: string; slot: PassSlot } | undefined;
}

type JobTerms = Pick<JobRequest, 'approved' | 'isLinked'>;

const ATTEMPTS = 2;
/** An unsent token is kept only briefly, since its key may have been read only once. */
const UNSENT_TOKEN_MS = 600_000;
/** Time for the reload that follows the visitor's consent to work past the cap. */
const APPROVAL_MS = 60_000;

export class Site {
  readonly name: string;
  readonly record: SiteRecord;
  readonly purchases = new PassPurchases();
  readonly stocking: Stocking;
  readonly membership: Membership;
  readonly #services: SiteServices;
  readonly #keyCheck: KeyCheck;
  readonly #retired = new AbortController();
  /** Counts cancellations. A wait for the key check has no job that the scheduler could end. */
  #interruptions = 0;
  #unsent: { answer: Answer; challenge: string; until: number } | undefined;
  #approvedUntil = 0;
  /** Settles once the latest response has started any lookup that is due. */
  #watched: Promise<void> = Promise.resolve();

  readonly #storage = unshared({
    get: () => this.record.wallet,
    set: async (_key, wallet) => {
      this.record.wallet = wallet;
      // A token leaves the disk before it is spent, or a restart would offer it again.
      if (this.record.kept) await this.writeToDisk();
      this.#services.save(this);
    },
  });

  constructor(name: string, record: SiteRecord, services: SiteServices) {
    this.name = name;
    this.record = record;
    this.#services = services;
    this.stocking = new Stocking(this, services.scheduler);
    this.membership = new Membership(this, this.#retired.signal);
    record.keyCheck ??= { named: [], seen: [], lists: [] };
    this.#keyCheck = new KeyCheck(record.keyCheck, {
      directories: () => services.lookups.directories,
      lookUp: () => {
        const { allowed = false, isVisited } = record;
        return services.lookups.run(name, allowed, this.#retired.signal, !allowed && !isVisited);
      },
      onChange: () => this.#onKeyCheck(),
      now: () => Date.now() / 1000,
    });
    if (record.savedLists) this.#keyCheck.restore(record.savedLists);
  }

  get isStopped(): boolean {
    return this.#retired.signal.aborted || isStopped(this.record.trouble, Date.now());
  }

  get failure(): Failure | undefined {
    return currentFailure(this.record.trouble, Date.now());
  }

  get keyStatus(): TabView['keys'] {
    const { status, isChecking } = this.#keyCheck;
    const wasCaught = status === 'contradicted' || this.failure?.code === 'key-contradicted';
    if (wasCaught) return 'contradicted';
    return isChecking ? 'checking' : status;
  }

  get wallet(): Wallet {
    return new Wallet(this.name, this.#storage);
  }

  writeToDisk(): Promise<void> {
    const kept = formatKept(this.record.wallet, this.#keyCheck.saved);
    return this.#services.vault.write(this.name, kept);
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

  fail(failure: Failure, isLinked = false): void {
    const { trouble, links } = this.record;
    const isShared = failure.code === 'spend-limit' && hadPartInSpending(links, Date.now());
    const after = isLinked || isShared ? afterLinkFailure : afterFailure;
    this.update({ trouble: after(trouble, failure, Date.now()) });
  }

  notePage(isLinked: boolean): void {
    if (isLinked) this.update({ links: { ...this.record.links, loadedAt: Date.now() } });
    else if (!this.record.isVisited) this.update({ isVisited: true });
  }

  succeed(): void {
    if (this.record.trouble) this.update({ trouble: afterSuccess(this.record.trouble) });
  }

  /** The tokens that the site would take. */
  async holdings(): Promise<Holding[]> {
    const holdings = await this.wallet.holdings();
    return holdings.filter(({ key }) => this.record.keys?.includes(key) ?? true);
  }

  /** Runs even when we have stopped, or a directory could tell from our silence that we have. */
  watchKeys(origin: string, challenge: string | undefined, isPage: boolean): void {
    if (this.#services.lookups.directories.length === 0) return;
    const noteKeys = async (): Promise<void> => {
      const accepting = challenge ? this.#client(origin).acceptChallenge(challenge) : undefined;
      // Whoever answers a bad challenge reports it.
      const keys = accepting && (await accepting.catch(() => undefined));
      if (isPage) this.#keyCheck.notePage(keys);
      else if (keys) this.#keyCheck.noteChallenge(keys);
    };
    this.#watched = noteKeys().catch(() => {});
  }

  /** A client for the site, once the challenge, if there is one, has passed its checks. */
  async accept(origin: string, challenge: string | undefined): Promise<SiteClient> {
    const client = this.#client(origin, this.#keyCheck);
    const before = this.#interruptions;
    await this.#watched;
    if (challenge !== undefined) this.record.keys = await client.acceptChallenge(challenge);
    if (this.#interruptions !== before || this.#retired.signal.aborted) throw NOT_NEEDED;
    return client;
  }

  /** Pays for `page`, whose refusal asked for `need` tokens. */
  async answer(
    page: URL,
    challenge: string,
    need: number,
    isLinked = false,
  ): Promise<Answer | undefined> {
    const approved = !isLinked && Date.now() < this.#approvedUntil;
    if (approved) this.#approvedUntil = 0;
    const answer =
      this.#takeUnsent(challenge) ?? (await this.#findToken(page.origin, challenge, isLinked));
    if (answer === undefined) return undefined;
    if (answer.prepaid?.origin !== page.origin) answer.prepaid = undefined;
    if (need <= 1) return answer;
    try {
      const client = await this.accept(page.origin, challenge);
      if (!(await client.takesMore(answer.token, need))) return answer;
      answer.prepaid ??= { origin: page.origin, slot: {} };
      const route = new PassRoute(transport, page, answer.prepaid.slot);
      await this.#prepay(route, client.wallet, need, { approved, isLinked }).catch(settleForLess);
      return answer;
    } catch (error) {
      if (error !== NOT_NEEDED && !this.#retired.signal.aborted)
        this.fail(failureOf(error), isLinked);
      this.giveBack(answer, challenge);
      return undefined;
    }
  }

  /** The visitor has just agreed to the work for one pass, however long it takes. */
  async earnPastCap(origin: string): Promise<boolean> {
    try {
      const client = await this.accept(origin, undefined);
      const hasToken = Date.now() < (this.#unsent?.until ?? 0);
      if (!hasToken) await this.#enter((options) => client.stock(1, options), { approved: true });
      this.#approvedUntil = Date.now() + APPROVAL_MS;
      return true;
    } catch (error) {
      if (error !== NOT_NEEDED) this.fail(failureOf(error));
      return false;
    }
  }

  /** Whether a request that follows from another site's link may cost a token now. If so, it is counted. */
  admitsLink(isUnaskedPage: boolean): boolean {
    const links = afterSpend(this.record.links, isUnaskedPage, Date.now());
    if (links) this.update({ links });
    return links !== undefined;
  }

  /** Keeps an answer that was never sent, for the next time that the same challenge comes. */
  giveBack(answer: Answer, challenge: string): void {
    this.#unsent = { answer, challenge, until: Date.now() + UNSENT_TOKEN_MS };
  }

  /** Keeps a token that the gate was too busy to spend. */
  async takeBack(token: string): Promise<void> {
    await this.wallet.restore(token).catch((error: unknown) => this.fail(failureOf(error)));
  }

  /** Ends the work that is under way, or waiting to start. */
  interrupt(): void {
    this.#interruptions += 1;
    this.#services.scheduler.end(this.name, NOT_NEEDED);
  }

  cancelWork(): void {
    const { scheduler } = this.#services;
    const isStocking = scheduler.workFor(this.name)?.purpose === 'stock';
    scheduler.end(this.name, isStocking ? NOT_NEEDED : new Stop('cancelled'));
    this.stocking.pause('afterCancel');
  }

  /** Pays all but the last token, which the request itself brings. Only the work counts towards the cap. */
  async #prepay(route: PassRoute, wallet: Wallet, need: number, job: JobTerms): Promise<void> {
    const terms = { leaving: 1, maxSeconds: MAX_PASS_SECONDS, signal: this.#retired.signal };
    const before = this.#interruptions;
    const left = await keepingAwake(() => stockIntoPass(route, wallet, need, terms));
    if (this.#interruptions !== before) throw NOT_NEEDED;
    if (left <= terms.leaving) return;
    await this.#enter((options) => workIntoPass(route, left, { ...terms, ...options }), job);
  }

  #takeUnsent(challenge: string): Answer | undefined {
    const unsent = this.#unsent;
    this.#unsent = undefined;
    const isFresh = unsent?.challenge === challenge && Date.now() < unsent.until;
    return isFresh && this.#keyCheck.allows(this.record.keys ?? []) ? unsent.answer : undefined;
  }

  /** A stored token, or else a single new one, which is quickest. */
  async #findToken(
    origin: string,
    challenge: string,
    isLinked: boolean,
  ): Promise<Answer | undefined> {
    for (let attempt = 0; attempt < ATTEMPTS && !this.isStopped; attempt++) {
      try {
        const client = await this.accept(origin, challenge);
        const stored = await client.wallet.take(this.record.keys ?? []);
        if (stored !== undefined) return { token: stored };
        return {
          token: await this.#enter((options) => client.answer(challenge, options), { isLinked }),
        };
      } catch (error) {
        if (error === NOT_NEEDED) break;
        const failure = failureOf(error);
        this.fail(failure, isLinked);
        if (!isWorthARetry(failure)) break;
      }
    }
    return undefined;
  }

  #enter<Result>(run: JobRequest<Result>['run'], job: JobTerms): Promise<Result> {
    return this.#services.scheduler.run({ site: this.name, purpose: 'enter', ...job, run });
  }

  #client(origin: string, guard?: KeyGuard): SiteClient {
    const issuerRoute = issuerRouteThrough(this.#services.via());
    return new SiteClient({ origin, transport, storage: this.#storage, guard, issuerRoute });
  }

  /** The answer may come after the wait for it has ended, and work has begun. */
  #onKeyCheck(): void {
    if (this.#keyCheck.status === 'contradicted' && !this.#keyCheck.isChecking) {
      this.fail({ code: 'key-contradicted' });
      this.interrupt();
    } else if (this.failure?.code === 'key-unconfirmed' && this.#keyCheck.status === 'confirmed') {
      this.record.trouble = undefined;
    }
    // If the disk fails, the next use of the wallet says so.
    if (this.record.kept && this.#keyCheck.saved) this.writeToDisk().catch(() => {});
    this.#services.save(this);
  }
}
