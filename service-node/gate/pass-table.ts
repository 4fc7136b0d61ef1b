/**
 * Gives out passes and recognises them. The cookie's value is base64url of
 *
 *     version (1), lane (1), expiry (6, big-endian), random id (16), seal (24)
 *
 * The seal covers the rest and the site, so the cookie outlives the process. A pass in use gets new
 * cookies with the same id. The balance is in memory, and the store learns only of its last requests.
 */

import { randomBytes } from 'node:crypto';
import type { Socket } from 'node:net';
import { PASS_COOKIE } from '../../sdk-ts/wire/names.js';
import type { Clock } from '../common/clock.js';
import { FairTable } from '../common/fair-table.js';
import { sha256 } from '../common/hash.js';
import { Chain } from '../common/http/chain.js';
import type { Secret } from '../common/secret.js';
import { siteCookie } from './http/cookies.js';
import { comesFromBrowser } from './http/own-pages.js';
import type { Visit } from './http/visit.js';
import { Sealer } from './issuer/sealer.js';
import { Pass, type PassKind, StandingPass } from './pass.js';
import { rankOf } from './policy/classes.js';
import { OPEN_PAGE_SECONDS } from './policy/policy.js';
import { Refusal } from './refusal.js';
import type { Settings } from './settings/schema.js';
import { ShownCookies } from './shown-cookies.js';
import type { SiteClocks } from './site-clocks.js';
import { briefLedger, type Store } from './store/store.js';

const VERSION = 1;
/** By the cookie's lane byte. */
const KINDS = ['waited', 'work', 'member'] as const;
const [LANE_AT, EXPIRY_AT, ID_AT, SEAL_AT] = [1, 2, 8, 24];

/** The requests that a genuine pass is worth to a gate without its balance: a restart, or a replica. */
const ALLOWANCE_WITHOUT_BALANCE = 30;
/** A cookie is renewed when this share of its life has gone. */
const RENEW_AFTER = 0.1;

/** For the passes that expire in one minute. Tokens cannot be checked fast enough to make so many. */
const MAX_TALLIES = 200_000;

export const removePass = (visit: Visit): string => siteCookie(visit, PASS_COOKIE, '', 0);

/** A pass as one gate hands it to the next. */
export type PassRecord = Pick<Pass, 'id' | 'queueClass' | 'expiries' | 'isIntroduced'> & {
  tokens: number;
};

interface Cookie {
  id: string;
  kind: PassKind;
  expires: number;
}

interface PassTableDeps {
  secret: Secret;
  store: Pick<Store, 'tally'>;
  clock: Clock;
  clocks: SiteClocks;
  settings: Pick<Settings, 'passSeconds' | 'passRequests' | 'maxPasses'>;
}

export class PassTable {
  readonly #sealer: Sealer;
  readonly #cookies = new ShownCookies((value, site) => this.#unseal(value, site));
  readonly #deps: PassTableDeps;
  readonly #byId = new Map<string, Pass>();
  /** Used-up passes give way first, and then the lowest lane's that has lain idle longest. */
  readonly #places: FairTable<Pass>;
  /** Those that have changed since a place was last needed, in that order. */
  readonly #changed = new Chain<Pass>();
  /** The passes whose latest use the store has not been told of. */
  readonly #unsaved = new Set<Pass>();

  constructor(deps: PassTableDeps) {
    this.#deps = deps;
    this.#sealer = new Sealer(deps.secret.derive('pass'), VERSION, SEAL_AT);
    this.#places = new FairTable(deps.settings.maxPasses);
  }

  get size(): number {
    return this.#byId.size;
  }

  hasRoomFor(kind: PassKind): boolean {
    return this.#lowestRank() <= rankOf(kind);
  }

  /** Gives the visitor a new pass. */
  mint(visit: Visit, kind: PassKind, tokens: number, id = randomId()): Pass {
    const pass = this.#add(new Pass(id, kind, this.#nextExpiry(visit.site), tokens));
    this.deliver(visit, pass);
    return pass;
  }

  /** The id of the pass that a payment or a ticket starts, so that a repeat finds it again. */
  idFor(payment: Uint8Array): string {
    const bytes = this.#deps.secret.derive('pass', Buffer.from(payment).toString('hex'));
    return bytes.toString('latin1', 0, SEAL_AT - ID_AT);
  }

  find(id: string): Pass | undefined {
    return this.#byId.get(id);
  }

  /** A pass with no cookie, for the circuit that tor builds for an admitted introduction. */
  mintForIntroduction(site: string, id: string, kind: PassKind): void {
    this.#add(new Pass(`${site} ${id}`, kind, this.#nextExpiry(site), 1)).isIntroduced = true;
  }

  openForIntroduction(site: string, id: string): Pass | Refusal {
    const pass = this.#byId.get(`${site} ${id}`);
    const isLive = pass !== undefined && pass.expires > this.#deps.clocks(site).now();
    return isLive ? pass : new Refusal('pass-expired');
  }

  /**
   * The pass behind a cookie's value, which may be used up. Notes the cookie's expiry in the visit.
   * `socket` is the connection that is likely to show it again.
   */
  open(visit: Visit, value: string, socket?: Socket): Pass | Refusal {
    const { site } = visit;
    const cookie = socket ? this.#cookies.read(socket, value, site) : this.#unseal(value, site);
    if (cookie === undefined) return new Refusal('pass-invalid');
    const { id, kind, expires } = cookie;
    const overdue = this.#deps.clocks(site).now() - expires;
    if (overdue >= 0) {
      if (overdue < OPEN_PAGE_SECONDS) visit.lapsedPass = id;
      return new Refusal('pass-expired');
    }
    visit.cookieExpires = expires;
    const known = this.#byId.get(id);
    // A replica may have renewed it.
    if (known && expires > known.expires) this.#extend(known, expires);
    return known ?? this.#recall(id, kind, expires);
  }

  /** Keeps a pass that is in use from lapsing. */
  renew(visit: Visit, pass: Pass): void {
    if (pass.balance.isUsedUp || visit.newPass !== undefined || pass instanceof StandingPass)
      return;
    const next = this.#nextExpiry(visit.site);
    const isDue = (expires: number): boolean =>
      next - expires >= RENEW_AFTER * this.#deps.settings.passSeconds;
    if (isDue(pass.expires)) this.#extend(pass, next);
    if (!pass.isIntroduced && isDue(visit.cookieExpires ?? 0)) this.deliver(visit, pass);
  }

  /** Has the visit's response set the pass's latest cookie. */
  deliver(visit: Visit, pass: Pass): void {
    const bytes = this.#sealer.blank();
    bytes.writeUInt8(KINDS.indexOf(pass.queueClass), LANE_AT);
    bytes.writeUIntBE(pass.expires, EXPIRY_AT, ID_AT - EXPIRY_AT);
    bytes.write(pass.id, ID_AT, 'latin1');
    const value = this.#sealer.seal(bytes, visit.site);
    // A browser keeps it past its expiry, so that a page that is still open can show it.
    const kept = comesFromBrowser(visit) ? OPEN_PAGE_SECONDS : 0;
    visit.newPass = siteCookie(visit, PASS_COOKIE, value, this.#deps.settings.passSeconds + kept);
  }

  /** After its balance or its lane has changed. */
  noteChange(pass: Pass): void {
    if (!this.#places.has(pass)) return;
    this.#changed.remove(pass.change);
    pass.change = this.#changed.add(pass);
    const isLow = this.#requestsLeft(pass) < ALLOWANCE_WITHOUT_BALANCE && !pass.isIntroduced;
    if (!isLow || pass.savedUse === this.#useOf(pass)) return;
    if (pass.balance.isUsedUp) void this.#save(pass);
    else this.#unsaved.add(pass);
  }

  /** Tells the store of the passes that are nearly used up, so that a restart does not refill them. */
  async saveUse(): Promise<void> {
    await Promise.all(Array.from(this.#unsaved, (pass) => this.#save(pass)));
  }

  /** One that is still being recalled is left for the next gate to recall. */
  records(): PassRecord[] {
    const known = [...this.#byId.values()].filter((pass) => pass.recalling === undefined);
    return known.map(({ id, queueClass, expiries, isIntroduced, balance: { tokens } }) => ({
      id,
      queueClass,
      expiries,
      isIntroduced,
      tokens,
    }));
  }

  restore({ id, queueClass, expiries, isIntroduced, tokens }: PassRecord): void {
    if (this.#byId.has(id)) return;
    const pass = Object.assign(new Pass(id, queueClass, 0, tokens), { expiries, isIntroduced });
    this.noteChange(this.#add(pass));
  }

  forgetExpired(): void {
    const now = this.#deps.clock();
    for (const pass of this.#byId.values()) {
      if (pass.expires > now) continue;
      this.#byId.delete(pass.id);
      this.#places.delete(pass);
      this.#changed.remove(pass.change);
      this.#unsaved.delete(pass);
    }
  }

  #unseal(value: string, site: string): Cookie | undefined {
    const bytes = this.#sealer.open(value, site);
    if (bytes === undefined) return undefined;
    return {
      id: bytes.toString('latin1', ID_AT, SEAL_AT),
      kind: KINDS[bytes.readUInt8(LANE_AT)] ?? 'waited',
      expires: bytes.readUIntBE(EXPIRY_AT, ID_AT - EXPIRY_AT),
    };
  }

  #placeChanged(): void {
    for (const pass of this.#changed) {
      this.#changed.remove(pass.change);
      this.#places.set(pass, placeOf(pass), undefined);
    }
  }

  #recall(id: string, kind: PassKind, expires: number): Pass | Refusal {
    // Otherwise passes that have lost their place could take turns at pushing others out.
    if (this.#lowestRank() >= rankOf(kind)) return new Refusal('pass-used-up');
    const { passRequests } = this.#deps.settings;
    const worth = (requests: number): number => Math.min(1, requests / passRequests);
    const pass = this.#add(new Pass(id, kind, expires, worth(ALLOWANCE_WITHOUT_BALANCE)));
    // While the store is away, passes go on working.
    pass.recalling = this.#tally(pass, expires, 0).then((used = 0) => {
      pass.balance.tokens = worth(ALLOWANCE_WITHOUT_BALANCE - used);
      pass.savedUse = used;
      pass.recalling = undefined;
      if (pass.balance.isUsedUp) this.noteChange(pass);
    });
    return pass;
  }

  #add(pass: Pass): Pass {
    this.#placeChanged();
    this.#byId.set(pass.id, pass);
    const loser = this.#places.set(pass, placeOf(pass), undefined);
    if (loser) {
      this.#byId.delete(loser.id);
      if (this.#unsaved.has(loser)) void this.#save(loser);
    }
    return pass;
  }

  /** Of the pass that a new one would push out. */
  #lowestRank(): number {
    this.#placeChanged();
    const places = this.#places;
    const loser = places.size < places.capacity ? undefined : places.loser;
    return loser ? placeOf(loser) : -1;
  }

  #nextExpiry(site: string): number {
    return this.#deps.clocks(site).now() + this.#deps.settings.passSeconds;
  }

  #extend(pass: Pass, expires: number): void {
    const issued = expires - this.#deps.settings.passSeconds;
    pass.expiries = [...pass.expiries.filter((it) => it > issued), expires];
    pass.savedUse = 0;
  }

  #requestsLeft({ balance }: Pass): number {
    return balance.isUsedUp ? 0 : Math.round(balance.tokens * this.#deps.settings.passRequests);
  }

  #useOf(pass: Pass): number {
    return Math.max(0, ALLOWANCE_WITHOUT_BALANCE - this.#requestsLeft(pass));
  }

  /** Under each of its cookies, since any of them may be shown after a restart. */
  async #save(pass: Pass): Promise<void> {
    this.#unsaved.delete(pass);
    const use = this.#useOf(pass);
    pass.savedUse = use;
    const saved = await Promise.all(pass.expiries.map((it) => this.#tally(pass, it, use)));
    if (saved.includes(undefined) && this.#places.has(pass)) this.#unsaved.add(pass);
  }

  /** How much of the allowance is used. Undefined if the store fails. */
  #tally({ id }: Pass, expires: number, atLeast: number): Promise<number | undefined> {
    const ledger = briefLedger('pass', expires, MAX_TALLIES);
    return this.#deps.store.tally(ledger, sha256(id), atLeast).catch(() => undefined);
  }
}

function placeOf({ balance, queueClass }: Pass): number {
  return rankOf(balance.isUsedUp ? 'short' : queueClass);
}

function randomId(): string {
  return randomBytes(SEAL_AT - ID_AT).toString('latin1');
}
