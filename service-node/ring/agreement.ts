/**
 * What a member proposes as a snapshot, and which of the others' proposals it serves too.
 *
 * There is no leader. With at most `liars` dishonest members in a block:
 * - what more than `liars` members have stored, an honest one has charged for, so all propose it;
 * - what more than twice as many have stored, every honest member will hear of from more than
 *   `liars`, so a proposal that still lacks it some rounds later is not served.
 */

import type { Part, Parts } from './part.js';

/** What a member says of one database. */
export interface Claim {
  proposal: Parts;
  /** The names that were uploaded to that member, and that it has not merely heard of. */
  stored: ReadonlySet<string>;
}

/** By name, the rank that a snapshot must reach. */
export type Floors = ReadonlyMap<string, bigint>;

interface Terms {
  liars: number;
  now: number;
  /** The most parts to take on the others' word. */
  room: number;
}

/** The latest version of everything that is stored here or vouched for. */
export function propose(own: Parts, claims: readonly Claim[], { liars, now, room }: Terms): Parts {
  const vouched = [...storedRanks(claims)].filter(
    ([name, ranks]) => ranks.length > liars && !own.has(name),
  );
  const names = [
    ...own.keys(),
    ...vouched
      .map(([name]) => name)
      .sort()
      .slice(0, room),
  ];
  const sources = [own, ...claims.map(({ proposal }) => proposal)];
  const proposal = new Map<string, Part>();
  for (const name of names) {
    const versions = sources.flatMap((parts) => parts.get(name) ?? []);
    const [latest] = versions.filter(({ expires }) => now <= expires).sort(latestFirst);
    if (latest) proposal.set(name, latest);
  }
  return proposal;
}

/** `claims` include our own. */
export function floorsOf(claims: readonly Claim[], liars: number): Floors {
  const floors = new Map<string, bigint>();
  for (const [name, ranks] of storedRanks(claims)) {
    const floor = ranks.sort((a, b) => Number(b - a))[2 * liars];
    if (floor !== undefined) floors.set(name, floor);
  }
  return floors;
}

/** Whether `proposal` has all that was established `earlier` and still is. */
export function covers(proposal: Parts, earlier: Floors, current: Floors): boolean {
  for (const [name, floor] of earlier) {
    const rank = proposal.get(name)?.rank ?? -1n;
    if (rank < floor && rank < (current.get(name) ?? -1n)) return false;
  }
  return true;
}

function storedRanks(claims: readonly Claim[]): Map<string, bigint[]> {
  const ranks = new Map<string, bigint[]>();
  for (const { proposal, stored } of claims) {
    for (const { name, rank } of proposal.values()) {
      if (stored.has(name)) ranks.set(name, [...(ranks.get(name) ?? []), rank]);
    }
  }
  return ranks;
}

/** Tor encrypts a revision anew for each relay, so equal ranks need an order too. */
function latestFirst(a: Part, b: Part): number {
  return Number(b.rank - a.rank) || (a.hash < b.hash ? -1 : 1);
}
