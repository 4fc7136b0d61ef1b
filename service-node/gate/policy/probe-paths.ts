/** The two paths that the gate probes, and which of them leads: the one that has felt the load more. */

import { Target } from './target.js';
import { Witnesses } from './witnesses.js';

const USUAL = { unknownMs: 100, leastMs: 5, underLoadMs: 200, mostMs: 1000 };

export class ProbePaths {
  readonly witnesses = new Witnesses();
  readonly front = new Target('/');
  /** It stays the same through a round of probes. */
  witness: Target | undefined;
  /** What is asked in place of a front page that has been set aside. */
  asideWith: Target | undefined;

  get hasBaseline(): boolean {
    return (this.asideWith ?? this.front).baseline.meanMs !== undefined;
  }

  /** Whether the baseline was taken with more than a few requests at the site. */
  get wasUnderLoad(): boolean {
    return this.lead.baseline.wasUnderLoad;
  }

  /** What an ordinary request takes. */
  get usualMs(): number {
    const { meanMs = USUAL.unknownMs, wasUnderLoad } = this.lead.baseline;
    const mostMs = wasUnderLoad ? USUAL.underLoadMs : USUAL.mostMs;
    return Math.min(mostMs, Math.max(USUAL.leastMs, meanMs));
  }

  get lead(): Target {
    const { front, witness, asideWith } = this;
    if (witness === undefined) return asideWith ?? front;
    if (asideWith) return witness;
    if (front.isFile !== witness.isFile) return front.isFile ? witness : front;
    return witness.heat > front.heat + 0.1 ? witness : front;
  }

  /** Returns the path to ask first. */
  beginRound(): Target {
    this.witness = this.witnesses.current();
    return this.lead;
  }

  /** Whether this round has shown the witness to be a file, so that it says nothing of the application. */
  isWitnessReplaced(): boolean {
    return ![undefined, this.witness].includes(this.witnesses.current());
  }
}
