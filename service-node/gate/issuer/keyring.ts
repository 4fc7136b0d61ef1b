/** Each site's live keys. A stranger chooses the `Host` header, so deriving and keeping them is capped. */

import { lru } from 'tiny-lru';
import {
  KEY_CLASSES,
  type KeyClass,
  type ListedKey,
} from '../../../sdk-ts/wire/issuer-directory.js';
import { RISTRETTO255, type TokenType } from '../../../sdk-ts/wire/token.js';
import type { Clock, Stopwatch } from '../../common/clock.js';
import type { Log } from '../../common/log.js';
import type { Secret } from '../../common/secret.js';
import { RateLimiter } from '../policy/rate-limiter.js';
import { Refusal } from '../refusal.js';
import type { SiteClocks } from '../site-clocks.js';
import { type DeriveKey, deriveKeyPair, type KeyPair, type TokenKey } from './key-derivation.js';
import type { Schedule, Term } from './schedule.js';
import type { SiteNames } from './site-names.js';

interface KeyringOptions {
  secret: Secret;
  deriveKey: DeriveKey;
  clock: Clock;
  clocks: SiteClocks;
  stopwatch: Stopwatch;
  names: SiteNames;
  log: Log;
  tokenTypes: readonly TokenType[];
  /** The same object until there is a rotation. Undefined while the rotations are not known. */
  schedule(): Schedule | undefined;
}

interface Entry {
  schedule: Schedule;
  /** The heir when it was made. */
  heir: string | undefined;
  clock: ReturnType<SiteClocks>;
  from: number;
  until: number;
  keys: readonly TokenKey[];
}

/** Which key of a schedule is meant. */
interface KeySpec {
  schedule: Schedule;
  term: Term;
  type: TokenType;
}

const MAX_SITES = 1024;
const MAX_REFUSED = 16_384;
const MAX_TERMS = 64;
/** In sets of type 5 keys, each about 15 ms. With type 1, a set takes eight times as long. */
const RATE_LIMIT = { perSecond: 4, burst: 64, queue: 0, maxWaitMs: 0 };
const COST_WITH_TYPE_1 = 8;
const TOO_MANY_NAMES =
  'requests bring more names than the gate makes keys for: give it its own name, with --site';
const NO_KEYS: readonly TokenKey[] = [];

/** Only Postern's clients can use a grant, and they have no use for type 1. */
export function typesOf(keyClass: KeyClass, all: readonly TokenType[]): readonly TokenType[] {
  return keyClass === 'work' ? all : [RISTRETTO255];
}

export class Keyring {
  readonly #options: KeyringOptions;
  readonly #sites = lru<Entry>(MAX_SITES);
  readonly #unnamed = lru<KeyPair>(MAX_TERMS);
  /** Names that were turned away lately. */
  readonly #refused = lru<true>(MAX_REFUSED);
  /** Separate limits, so that a flood of new names cannot keep a real site from getting keys. */
  readonly #limiters: Record<'newcomers' | 'returning' | 'cached', RateLimiter>;

  constructor(options: KeyringOptions) {
    this.#options = options;
    const limiter = (): RateLimiter => new RateLimiter(options.stopwatch, RATE_LIMIT);
    this.#limiters = { newcomers: limiter(), returning: limiter(), cached: limiter() };
  }

  get size(): number {
    return this.#sites.size;
  }

  /** A new object after each rotation, so callers can compare by identity. */
  get schedule(): Schedule | undefined {
    return this.#options.schedule();
  }

  /**
   * Work keys before member keys, and the current before the previous. The same array until they
   * change. Empty while the rotations are not known, since any guess might be a void key, and for a
   * new name while too many come.
   */
  live(site: string): readonly TokenKey[] {
    const { names, tokenTypes, log } = this.#options;
    const schedule = this.schedule;
    if (schedule === undefined) return NO_KEYS;
    const cached = this.#sites.get(site);
    if (cached) {
      const now = cached.clock.now();
      const isSame = cached.schedule === schedule && cached.heir === names.heir;
      if (isSame && now >= cached.from && now < cached.until) return cached.keys;
    }
    const cost = tokenTypes.length > 1 ? COST_WITH_TYPE_1 : 1;
    const kind = cached ? 'cached' : this.#refused.has(site) ? 'returning' : 'newcomers';
    if (names.isEstablished(site) || this.#limiters[kind].takeNow(cost)) {
      return this.#fill(site, schedule);
    }
    this.#refused.set(site, true);
    log(TOO_MANY_NAMES);
    return NO_KEYS;
  }

  /** Why `live` gave no key. */
  get absence(): Refusal {
    return new Refusal(this.schedule === undefined ? 'store-failed' : 'gate-busy');
  }

  /**
   * The live keys, and any that every name had before the store was upgraded. Not those if the gate
   * knows its own name, since a token that crossed from there would link the two.
   */
  accepted(site: string): readonly TokenKey[] {
    const { names, clocks } = this.#options;
    const [schedule, live, { upgradedAt }] = [this.schedule, this.live(site), names];
    if (schedule === undefined || upgradedAt === undefined || live.length === 0) return live;
    if (names.own !== undefined) return live;
    const inherited = this.#liveAt(schedule, clocks(site).now())
      .filter(({ term }) => term.notBefore <= upgradedAt && term.of.at <= upgradedAt)
      .map((spec) => this.#key(spec, site, undefined));
    return [...live, ...inherited];
  }

  /** Every key that is or may become live from `from` to just before `until`, oldest first. */
  liveBetween(site: string, from: number, until: number): ListedKey[] {
    const schedule = this.schedule;
    if (schedule === undefined) throw new Error('the store has not said which keys are in force');
    const label = this.#options.names.labelOf(site);
    return schedule.toCommit(from, until, this.#options.clock()).flatMap((term) =>
      this.typesOf(term.keyClass).map((type) => {
        const spec = { schedule, term, type };
        const { keyClass, notAfter, publicKey } = this.#key(spec, site, label);
        const notBefore = this.#shownStart(spec, site, true);
        return { type, keyClass, notBefore, notAfter, publicKey };
      }),
    );
  }

  typesOf(keyClass: KeyClass): readonly TokenType[] {
    return typesOf(keyClass, this.#options.tokenTypes);
  }

  #fill(site: string, schedule: Schedule): readonly TokenKey[] {
    const { clocks, names } = this.#options;
    const [clock, label] = [clocks(site), names.labelOf(site)];
    const from = clock.now();
    const keys = this.#liveAt(schedule, from).map((spec) => ({
      ...this.#key(spec, site, label),
      issues: spec.term.epoch === schedule.epochAt(spec.term.keyClass, from),
    }));
    if (site !== '') names.lastDerived = site;
    const until = schedule.steadyUntil(from);
    this.#sites.set(site, { schedule, heir: names.heir, clock, from, until, keys });
    return keys;
  }

  #liveAt(schedule: Schedule, now: number): KeySpec[] {
    return KEY_CLASSES.flatMap((keyClass) =>
      this.typesOf(keyClass).flatMap((type) =>
        schedule.live(keyClass, now).map((term) => ({ schedule, term, type })),
      ),
    );
  }

  #key(spec: KeySpec, site: string, label: string | undefined): TokenKey {
    const { schedule, term, type } = spec;
    const unnamed = this.#unnamedKey(spec);
    const pair =
      label === undefined ? unnamed : deriveKeyPair(this.#options, schedule, term, type, label);
    const { keyClass, notAfter, of } = term;
    const notBefore = this.#shownStart(spec, site, site === this.#options.names.own);
    const info = { type, keyClass, generation: of.generation, notBefore, notAfter, issues: false };
    return { ...info, ...pair, termId: unnamed.id };
  }

  /** A rotation's time would link every name that showed it, so only the gate's own name does. */
  #shownStart({ schedule, term }: KeySpec, site: string, isOwn: boolean): number {
    const { keyClass, notBefore } = term;
    const { clocks, names } = this.#options;
    const scheduled = notBefore - (notBefore % schedule.epochSeconds[keyClass]);
    const mayBeCommitted = notBefore <= (names.upgradedAt ?? 0) && !names.labelOf(site);
    if (notBefore === scheduled || mayBeCommitted) return notBefore;
    if (!isOwn) return scheduled;
    return Math.min(clocks(site).at(notBefore), schedule.nextChange(keyClass, notBefore) - 1);
  }

  #unnamedKey({ schedule, term, type }: KeySpec): KeyPair {
    const name = [type, term.keyClass, term.epoch, term.of.generation, term.of.at].join();
    let pair = this.#unnamed.get(name);
    if (pair === undefined) {
      pair = deriveKeyPair(this.#options, schedule, term, type, undefined);
      this.#unnamed.set(name, pair);
    }
    return pair;
  }
}
