/** One logical database at one member, round by round. */

import type { Block } from '../../../sdk-ts/lookup/ring/placement.js';
import { liarsTolerated } from '../../../sdk-ts/wire/ring.js';
import { covers, establishedBy, liveAt, propose } from './agreement.js';
import type { Follower } from './follower.js';
import { digestOf, encodeClaim, UNCHANGED } from './messages.js';
import type { Claim, Parts } from './part.js';
import type { Snapshots } from './snapshots.js';

export interface Round {
  number: number;
  /** Unix seconds. */
  now: number;
  /** What has been uploaded to this member, for this database. */
  own: Parts;
}

/** A peer hears of a change in one round and proposes it in the next, and we hear that in a third. */
const GRACE_ROUNDS = 3;
/** Long enough for the others to take it up, so that all offer it at one time. */
const OFFERED_ROUNDS = 4;
/** Longer, for clients that chose it just before. */
const KEPT_ROUNDS = 8;
/** A dead member's word for what it stored stands for as long as a descriptor lives. */
const VOUCHING_SECONDS = 3 * 3600;

export class Replica {
  readonly block: Block;
  readonly followers: Follower[];
  proposal: Parts = new Map();
  readonly #snapshots: Snapshots;
  #claim = { digest: '', bytes: UNCHANGED as Uint8Array };
  /** Of the last rounds, the oldest first. */
  #established: Parts[] = [];
  /** Of the last rounds, the newest first. */
  #offers: string[][] = [];

  constructor(block: Block, followers: Follower[], snapshots: Snapshots) {
    this.block = block;
    this.followers = followers;
    this.#snapshots = snapshots;
  }

  /** Makes our proposal, and takes up those of the others that leave nothing out. */
  agree({ number, now, own }: Round): void {
    const { list } = this.block;
    const liars = liarsTolerated(list);
    const ageOf = ({ at }: { at: number }): number => performance.now() / 1000 - at;
    const claims = this.followers.flatMap(({ heard }) =>
      heard && ageOf(heard) < VOUCHING_SECONDS
        ? [{ ...heard, proposal: liveAt(heard.proposal, now), heard }]
        : [],
    );
    const stored = new Set(own.keys());
    const last: Claim = { proposal: liveAt(this.proposal, now), stored };
    this.proposal = propose(liveAt(own, now), [last, ...claims], liars);
    const claim: Claim = { proposal: this.proposal, stored };
    const bytes = encodeClaim(claim);
    this.#claim = { digest: digestOf(bytes), bytes };

    // Late claims count too, or a slow honest member would let a liar drop its records.
    const current = establishedBy([claim, ...claims], liars);
    // Until there is a history, nothing gets the grace.
    const earlier = this.#established.at(-GRACE_ROUNDS) ?? current;
    if (claims.length > 0) this.#established = [...this.#established, current].slice(-GRACE_ROUNDS);
    const adopted = claims
      .filter((it) => it.isWhole && ageOf(it) < GRACE_ROUNDS * list.syncSeconds)
      .filter((it) => covers(it.proposal, earlier, current))
      .map(({ heard }) => heard);
    const digests = [claim, ...adopted].map((it) =>
      this.#snapshots.keep(it.proposal, number + KEPT_ROUNDS),
    );
    this.#offers = [digests, ...this.#offers].slice(0, OFFERED_ROUNDS);
  }

  /** Digests, the freshest first. */
  offers(): Uint8Array {
    return Buffer.from([...new Set(this.#offers.flat())].join(''), 'hex');
  }

  claim(known: string | null): Uint8Array {
    return known === this.#claim.digest ? UNCHANGED : this.#claim.bytes;
  }
}
