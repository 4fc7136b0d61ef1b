/** Judges the tokens that a patched tor shows before it builds a circuit. */

import type { Introduction, IntroductionVerifier } from '../tor/introduction-filter.js';
import type { Redeemer } from './issuer/redeemer.js';
import type { PassTable } from './pass-table.js';
import type { Policy } from './policy/policy.js';
import { Refusal } from './refusal.js';
import type { Settings } from './settings/schema.js';

interface IntroductionDeps {
  policy: Policy;
  settings: Pick<Settings, 'introRate'>;
  redeemer: Redeemer;
  passes: PassTable;
}

export class Introductions implements IntroductionVerifier {
  /** `refused` had a token that did not count. The rest had none, or got no verdict. */
  readonly counts = { seen: 0, admitted: 0, refused: 0 };
  readonly #deps: IntroductionDeps;

  constructor(deps: IntroductionDeps) {
    this.#deps = deps;
  }

  get unverifiedRate(): number | undefined {
    const { policy, settings } = this.#deps;
    return policy.isEngaged ? settings.introRate : undefined;
  }

  noteSeen(count: number): void {
    this.counts.seen += count;
    this.#deps.policy.noteIntroductions(count);
  }

  /** Spends the token even if the gate is not engaged: the client has already discarded it. */
  async admits(introduction: Introduction): Promise<boolean> {
    if (this.#deps.policy.mode === 'open') return false;
    const isAdmitted = await this.#buyPass(introduction);
    this.counts[isAdmitted ? 'admitted' : 'refused'] += 1;
    return isAdmitted;
  }

  async #buyPass({ site, id, effort, data }: Introduction): Promise<boolean> {
    const { redeemer, passes } = this.#deps;
    if (!passes.hasRoomFor('work')) return false;
    const key = await redeemer.redeemCompact(site, data, effort);
    if (key instanceof Refusal) return false;
    passes.mintForIntroduction(site, id, key.keyClass);
    return true;
  }
}
