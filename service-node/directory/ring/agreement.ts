/**
 * What a member proposes as a snapshot, and which of the others' proposals it serves too.
 *
 * There is no leader. With at most `liars` dishonest members in a block:
 * - what more than `liars` members propose, an honest one has charged for. All propose it too, for
 *   as long as anyone stores it.
 * - what more than twice as many propose, and more than `liars` store, every honest member will
 *   thus come to propose. A proposal that still lacks it some rounds later is not served.
 */

import { MAX_AHEAD_SECONDS } from '../uploads.js';
import { MAX_PARTS } from './messages.js';
import type { Claim, Part, Parts } from './part.js';

interface Support {
  /** Each proposer's. */
  versions: Part[];
  stores: number;
}

/** Another member's clock may be ahead of ours. */
const MAX_LIFE_SECONDS = MAX_AHEAD_SECONDS + 86_400;

/** Without what no honest member would take now. */
export function liveAt(parts: Parts, now: number): Parts {
  const isLive = ({ expires }: Part) => now <= expires && expires <= now + MAX_LIFE_SECONDS;
  return new Map([...parts].filter(([, part]) => isLive(part)));
}

/** The latest version of everything that is stored here or vouched for. `claims` include our last. */
export function propose(own: Parts, claims: readonly Claim[], liars: number): Parts {
  const support = supportIn(claims);
  const vouched = [...support].filter(([, it]) => it.versions.length > liars && it.stores > 0);
  // If there are too many, every member keeps the same ones.
  vouched.sort(([a, ofA], [b, ofB]) => ofB.stores - ofA.stores || (a < b ? -1 : 1));
  const proposal = new Map<string, Part>();
  for (const name of new Set([...vouched.map(([name]) => name), ...own.keys()])) {
    const versions = [own.get(name) ?? [], support.get(name)?.versions ?? []].flat();
    const [latest] = versions.sort(latestFirst);
    if (latest && proposal.size < MAX_PARTS) proposal.set(name, latest);
  }
  return proposal;
}

/** The version of each part that a snapshot must reach. `claims` include our own. */
export function establishedBy(claims: readonly Claim[], liars: number): Parts {
  const established = new Map<string, Part>();
  for (const [name, { versions, stores }] of supportIn(claims)) {
    const part = versions.sort(latestFirst)[2 * liars];
    if (part && stores > liars) established.set(name, part);
  }
  return established;
}

/** Whether `proposal` has all that was established `earlier` and still is. */
export function covers(proposal: Parts, earlier: Parts, current: Parts): boolean {
  for (const name of earlier.keys()) {
    const part = proposal.get(name);
    const fallsShortOf = (floor: Part | undefined): boolean =>
      floor !== undefined && (part === undefined || latestFirst(part, floor) > 0);
    if (fallsShortOf(earlier.get(name)) && fallsShortOf(current.get(name))) return false;
  }
  return true;
}

function supportIn(claims: readonly Claim[]): Map<string, Support> {
  const support = new Map<string, Support>();
  for (const { proposal, stored } of claims) {
    for (const [name, part] of proposal) {
      const known = support.get(name) ?? { versions: [], stores: 0 };
      known.versions.push(part);
      known.stores += Number(stored.has(name));
      support.set(name, known);
    }
  }
  return support;
}

/** Equal ranks have an order too, or a site could keep two lists of keys in use side by side. */
function latestFirst(a: Part, b: Part): number {
  return Number(b.rank - a.rank) || Number(a.hash > b.hash) - Number(a.hash < b.hash);
}
