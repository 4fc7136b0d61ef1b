/** Turns what a request carries, a token, work, a cookie or its circuit's admission, into a pass. */

import { passesIn } from '../../sdk-ts/wire/cookies.js';
import { circuitOf } from '../common/http/circuits.js';
import { tokenIn, type Visit } from './http/visit.js';
import type { Redeemer } from './issuer/redeemer.js';
import type { WorkVerifier } from './issuer/work-verifier.js';
import type { Pass, PassKind } from './pass.js';
import type { PassTable } from './pass-table.js';
import { Refusal } from './refusal.js';

const TOKEN_NEEDED = new Refusal('token-needed');
const USED_UP = new Refusal('pass-used-up');
const FULL = new Refusal('gate-full');

type Outcome = Pass | Refusal;

export class Admission {
  readonly #redeemer: Redeemer;
  readonly #workVerifier: WorkVerifier;
  readonly #passes: PassTable;

  constructor(issuer: { redeemer: Redeemer; workVerifier: WorkVerifier }, passes: PassTable) {
    this.#redeemer = issuer.redeemer;
    this.#workVerifier = issuer.workVerifier;
    this.#passes = passes;
  }

  /** For a request with a token. */
  async admit(visit: Visit): Promise<Outcome> {
    const bought = await this.spendToken(visit);
    if (!(bought instanceof Refusal) || bought.isForgery) return bought;
    // A browser repeats the spent token when it follows a redirect; the pass is good all the same.
    const held = await this.livePass(visit);
    return held instanceof Refusal ? bought : held;
  }

  async spendToken(visit: Visit): Promise<Outcome> {
    const token = tokenIn(visit.request);
    if (token === undefined) return TOKEN_NEEDED;
    const flow = circuitOf(visit.request.socket);
    const hasRoomFor = (kind: PassKind): boolean => this.#passes.hasRoomFor(kind);
    const key = await this.#redeemer.redeem(visit.site, token, flow, hasRoomFor);
    if (key instanceof Refusal) return key;
    visit.hasSpentToken = true;
    return this.#credit(visit, await this.livePass(visit), key.keyClass, 1);
  }

  /** Work that is paid straight in needs no token: one that is spent as it is earned hides nothing. */
  async payWork(visit: Visit, header: string | undefined, body: Uint8Array): Promise<Outcome> {
    if (!this.#passes.hasRoomFor('work')) return FULL;
    const flow = circuitOf(visit.request.socket);
    const paid = await this.#workVerifier.chargeForPass({ site: visit.site, header, body, flow });
    if (paid instanceof Refusal) return paid;
    const id = this.#passes.idFor(paid.id);
    // A repeat waits for this too, or it could overtake the payment that starts its pass.
    const held = await this.livePass(visit);
    if (!paid.isRepeat) return this.#credit(visit, held, 'work', paid.tokens, id);
    const started = this.#passes.find(id);
    if (started) this.#passes.deliver(visit, started);
    const pass = started ?? (await this.heldPass(visit));
    return pass instanceof Refusal ? new Refusal('work-used') : pass;
  }

  /** It may be used up. A promise only for a pass that is new to this process, whose use the store may know. */
  heldPass(visit: Visit): Outcome | Promise<Outcome> {
    const { request, site } = visit;
    let outcome: Outcome = TOKEN_NEEDED;
    for (const value of passesIn(request.headers.cookie)) {
      const pass = this.#passes.open(visit, value, request.socket);
      if (outcome instanceof Refusal || !(pass instanceof Refusal)) outcome = pass;
      if (pass instanceof Refusal) continue;
      if (pass.recalling) return pass.recalling.then(() => this.heldPass(visit));
      if (!pass.balance.isUsedUp) return pass;
    }
    const { introduction } = circuitOf(request.socket);
    return introduction ? this.#passes.openForIntroduction(site, introduction) : outcome;
  }

  /** The same, if it has a balance. */
  async livePass(visit: Visit): Promise<Outcome> {
    const pass = await this.heldPass(visit);
    return pass instanceof Refusal || !pass.balance.isUsedUp ? pass : USED_UP;
  }

  /** A used-up pass is never filled again, so that what follows is not linked to it. */
  #credit(visit: Visit, held: Outcome, kind: PassKind, tokens: number, id?: string): Pass {
    if (held instanceof Refusal || held.queueClass !== kind || held.isIntroduced) {
      const isTaken = id !== undefined && this.#passes.find(id) !== undefined;
      return this.#passes.mint(visit, kind, tokens, isTaken ? undefined : id);
    }
    held.balance.add(tokens);
    this.#passes.renew(visit, held);
    // A client may look for the cookie to tell that its token was taken.
    this.#passes.deliver(visit, held);
    this.#passes.noteChange(held);
    return held;
  }
}
