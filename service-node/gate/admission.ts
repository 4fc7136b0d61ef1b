/** Turns what a request carries, a token, a cookie or its circuit's admission, into a pass. */

import { passesIn } from '../../sdk-ts/wire/cookies.js';
import { circuitOf } from '../common/http/circuits.js';
import { tokenIn, type Visit } from './http/visit.js';
import type { Redeemer } from './issuer/redeemer.js';
import type { Pass } from './pass.js';
import type { PassTable } from './pass-table.js';
import { Refusal } from './refusal.js';

const TOKEN_NEEDED = new Refusal('token-needed');

export class Admission {
  readonly #redeemer: Redeemer;
  readonly #passes: PassTable;

  constructor(redeemer: Redeemer, passes: PassTable) {
    this.#redeemer = redeemer;
    this.#passes = passes;
  }

  /** A token comes before a cookie, so that a client can renew a pass that is running out. */
  async admit(visit: Visit): Promise<Pass | Refusal> {
    const bought = await this.buyPass(visit);
    if (!(bought instanceof Refusal) || bought.isForgery) return bought;
    // A browser repeats the spent token when it follows a redirect; the pass is good all the same.
    const held = await this.heldPass(visit);
    return held instanceof Refusal ? bought : held;
  }

  async buyPass(visit: Visit): Promise<Pass | Refusal> {
    const token = tokenIn(visit.request);
    if (token === undefined) return TOKEN_NEEDED;
    // Before the token is spent, so that it stays good.
    if (this.#passes.isFull) return new Refusal('gate-full');
    const key = await this.#redeemer.redeem(visit.site, token);
    if (key instanceof Refusal) return key;
    const { pass, setCookie } = this.#passes.mint(visit.site, key.keyClass);
    visit.newPass = setCookie;
    return pass;
  }

  /** A promise only for a pass that is new to this process, whose use the store may know. */
  heldPass(visit: Visit): Pass | Refusal | Promise<Pass | Refusal> {
    const { request, site } = visit;
    let outcome: Pass | Refusal = TOKEN_NEEDED;
    for (const value of passesIn(request.headers.cookie)) {
      outcome = this.#passes.open(site, value);
      if (outcome instanceof Refusal) continue;
      return outcome.recalling?.then(() => this.heldPass(visit)) ?? outcome;
    }
    const { introduction } = circuitOf(request.socket);
    return introduction ? this.#passes.openForIntroduction(site, introduction) : outcome;
  }
}
