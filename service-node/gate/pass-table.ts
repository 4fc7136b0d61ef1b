/**
 * Gives out passes and recognises them. The cookie's value is base64url of
 *
 *     version (1), lane (1), expiry (6, big-endian), random id (16), seal (24)
 *
 * The seal covers the rest and the site, so the cookie outlives the process. The counter is in memory,
 * and the store learns only of a pass's last requests.
 */

import { randomFillSync } from 'node:crypto';
import { setCookie } from '../../sdk-ts/wire/cookies.js';
import { PASS_COOKIE } from '../../sdk-ts/wire/names.js';
import type { Clock } from '../common/clock.js';
import { sha256 } from '../common/hash.js';
import type { Secret } from '../common/secret.js';
import { Sealer } from './issuer/sealer.js';
import { Pass } from './pass.js';
import { Refusal } from './refusal.js';
import type { Settings } from './settings/schema.js';
import type { SiteClocks } from './site-clocks.js';
import { briefLedger, type Store } from './store/store.js';

const VERSION = 1;
/** By the cookie's lane byte. */
const QUEUE_CLASSES = ['waited', 'work', 'member'] as const;
const [LANE_AT, EXPIRY_AT, ID_AT, SEAL_AT] = [1, 2, 8, 24];

/** What a genuine pass is worth to a gate that has no counter for it: a restart, or a replica. */
const ALLOWANCE_WITHOUT_COUNTER = 30;

export const REMOVE_PASS = setCookie(PASS_COOKIE, '', 0);

type PassKind = (typeof QUEUE_CLASSES)[number];

interface PassTableDeps {
  secret: Secret;
  store: Pick<Store, 'tally'>;
  clock: Clock;
  clocks: SiteClocks;
  settings: Pick<Settings, 'passSeconds' | 'passRequests' | 'passConcurrency' | 'maxPasses'>;
}

export class PassTable {
  readonly #sealer: Sealer;
  readonly #deps: PassTableDeps;
  /** A counter stays until its pass expires: evicting it early would refill the pass. */
  readonly #counters = new Map<string, Pass>();
  /** The passes whose latest use the store has not been told of, with their ids. */
  readonly #unsaved = new Map<Pass, string>();

  constructor(deps: PassTableDeps) {
    this.#deps = deps;
    this.#sealer = new Sealer(deps.secret.derive('pass'), VERSION, SEAL_AT);
  }

  get size(): number {
    return this.#counters.size;
  }

  get isFull(): boolean {
    return this.#counters.size >= this.#deps.settings.maxPasses;
  }

  /** A new pass, and the `Set-Cookie` header that delivers it. */
  mint(
    site: string,
    kind: PassKind,
    requests = this.#deps.settings.passRequests,
  ): { pass: Pass; setCookie: string } {
    const { passSeconds } = this.#deps.settings;
    const expires = this.#deps.clocks(site).now() + passSeconds;
    const bytes = this.#sealer.blank();
    bytes.writeUInt8(QUEUE_CLASSES.indexOf(kind), LANE_AT);
    bytes.writeUIntBE(expires, EXPIRY_AT, ID_AT - EXPIRY_AT);
    randomFillSync(bytes, ID_AT, SEAL_AT - ID_AT);
    return {
      pass: this.#startCounter(bytes, expires, requests),
      setCookie: setCookie(PASS_COOKIE, this.#sealer.seal(bytes, site), passSeconds),
    };
  }

  /** A pass with no cookie, for the circuit that tor builds for an admitted introduction. */
  mintForIntroduction(site: string, id: string, kind: PassKind): void {
    const { passSeconds, passRequests, passConcurrency } = this.#deps.settings;
    const expires = this.#deps.clocks(site).now() + passSeconds;
    const pass = new Pass(kind, expires, passRequests, passConcurrency);
    this.#counters.set(`${site} ${id}`, pass);
  }

  openForIntroduction(site: string, id: string): Pass | Refusal {
    const pass = this.#counters.get(`${site} ${id}`);
    const now = this.#deps.clocks(site).now();
    if (pass === undefined || pass.expires <= now) return new Refusal('pass-expired');
    return pass.isUsedUp ? new Refusal('pass-used-up') : pass;
  }

  /** The pass behind a cookie's value, if it is good for another request. */
  open(site: string, value: string): Pass | Refusal {
    const bytes = this.#sealer.open(value, site);
    if (bytes === undefined) return new Refusal('pass-invalid');
    const expires = bytes.readUIntBE(EXPIRY_AT, ID_AT - EXPIRY_AT);
    if (expires <= this.#deps.clocks(site).now()) return new Refusal('pass-expired');

    const pass = this.#counters.get(idOf(bytes));
    if (pass) return pass.isUsedUp ? new Refusal('pass-used-up') : pass;
    if (this.isFull) return new Refusal('gate-full');
    const allowance = Math.min(ALLOWANCE_WITHOUT_COUNTER, this.#deps.settings.passRequests);
    const unknown = this.#startCounter(bytes, expires, allowance);
    // While the store is away, passes go on working.
    unknown.recalling = this.#tally(unknown, idOf(bytes), 0).then((used = 0) => {
      unknown.requestsLeft = Math.min(allowance, ALLOWANCE_WITHOUT_COUNTER - used);
      unknown.recalling = undefined;
    });
    return unknown;
  }

  /** Tells the store of the passes that are nearly used up, so that a restart does not refill them. */
  async saveUse(): Promise<void> {
    await Promise.all(Array.from(this.#unsaved, ([pass, id]) => this.#save(pass, id)));
  }

  forgetExpired(): void {
    const now = this.#deps.clock();
    for (const [id, pass] of this.#counters) {
      if (pass.expires > now) continue;
      this.#counters.delete(id);
      this.#unsaved.delete(pass);
    }
  }

  #startCounter(bytes: Buffer, expires: number, requests: number): Pass {
    const kind = QUEUE_CLASSES[bytes.readUInt8(LANE_AT)] ?? 'waited';
    const pass = new Pass(kind, expires, requests, this.#deps.settings.passConcurrency);
    const id = idOf(bytes);
    pass.onUse = () => {
      if (pass.isUsedUp) void this.#save(pass, id);
      else if (pass.requestsLeft < ALLOWANCE_WITHOUT_COUNTER) this.#unsaved.set(pass, id);
    };
    this.#counters.set(id, pass);
    return pass;
  }

  async #save(pass: Pass, id: string): Promise<void> {
    this.#unsaved.delete(pass);
    const used = await this.#tally(pass, id, ALLOWANCE_WITHOUT_COUNTER - pass.requestsLeft);
    if (used === undefined) this.#unsaved.set(pass, id);
  }

  /** How much of the allowance is used. Undefined if the store fails. */
  #tally({ expires }: Pass, id: string, atLeast: number): Promise<number | undefined> {
    const ledger = briefLedger('pass', expires, this.#deps.settings.maxPasses);
    return this.#deps.store.tally(ledger, sha256(id), atLeast).catch(() => undefined);
  }
}

function idOf(bytes: Buffer): string {
  return bytes.toString('latin1', ID_AT, SEAL_AT);
}
