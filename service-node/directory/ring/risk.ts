/**
 * The chance that, somewhere in a ring, more than `threshold` of `servers` neighbours are hostile.
 * The model is that of Eaton, Sasy and Goldberg, "Improving the Privacy of Tor Onion Services",
 * section 4 and its Lemma 1.
 */

export interface RiskModel {
  relays: number;
  hostile: number;
  servers: number;
  threshold: number;
}

/**
 * Their U(n, a, l, t) / (n - 1)!, where U = a C(a-1, t) C(l-1, t) t! (n-t-1)!. It counts a ring once
 * for each run of hostile relays in it, and so can exceed 1.
 */
export function riskBound({ relays, hostile, servers, threshold }: RiskModel): number {
  let bound = hostile;
  for (let step = 1; step <= threshold; step++) {
    bound *= (Math.max(0, hostile - step) * (servers - step)) / (step * (relays - step));
  }
  return bound;
}

/** The share of random rings in which it happens. */
export function simulateRisk(model: RiskModel, trials: number, random = Math.random): number {
  const { relays, hostile, servers, threshold } = model;
  if (hostile <= threshold) return 0;
  const seats = Uint32Array.from({ length: relays }, (_, seat) => seat);
  let broken = 0;
  for (let trial = 0; trial < trials; trial++) {
    for (let at = 0; at < hostile; at++) {
      const other = at + Math.floor(random() * (relays - at));
      [seats[at], seats[other]] = [seats[other] ?? 0, seats[at] ?? 0];
    }
    const taken = seats.slice(0, hostile).sort();
    const startsRun = (seat: number, at: number): boolean =>
      ((taken[(at + threshold) % hostile] ?? 0) - seat + relays) % relays < servers;
    if (taken.some(startsRun)) broken++;
  }
  return broken / trials;
}
