/** Reads the counts that the gate keeps anyway, so that requests pay nothing for being watched. */

import type { Core } from '../core.js';
import type { Lane } from '../policy/lanes.js';
import { Refusal } from '../refusal.js';

/** What only the process around the gate knows. */
export interface ProcessStatus {
  circuitsClosed?: (() => number) | undefined;
  isDraining?: (() => boolean) | undefined;
}

/** Counts only: nothing here may describe one visitor. */
export type Status = ReturnType<typeof readStatus>;
export type LaneStatus = Status['lanes'][Lane];

export function readStatus(core: Core, { circuitsClosed, isDraining }: ProcessStatus) {
  const { policy, refusals, issuer, passes, traffic } = core;
  const { lanes, market } = policy;
  const laneStatus = (lane: Lane) => {
    const { admitted, turnedAway, inFlight } = lanes.states[lane];
    const [waiting, delayMs] = [lanes.waitingIn(lane), Math.round(lanes.delayOf(lane))];
    return { admitted, turnedAway, waiting, inFlight, delayMs };
  };
  const limiters = Object.entries({ ...policy.limiters, sales: market.sales });
  return {
    mode: policy.mode,
    engaged: policy.isEngaged,
    draining: isDraining?.() ?? false,
    limit: { value: lanes.limit, pinned: lanes.pinnedLimit !== undefined },
    price: { value: market.price, pinned: market.isPinned },
    lanes: {
      member: laneStatus('member'),
      work: laneStatus('work'),
      unverified: laneStatus('unverified'),
    },
    /** The refusals that ask for a token. */
    challenges: [...refusals]
      .filter(([code]) => new Refusal(code).status === 401)
      .reduce((sum, [, count]) => sum + count, 0),
    refusals: Object.fromEntries(refusals),
    tokensSpent: { member: 0, work: 0, ...Object.fromEntries(issuer.redeemer.spent) },
    rationRefusals: Object.fromEntries(
      limiters.map(([name, { turnedAway }]) => [name, turnedAway]),
    ),
    passes: passes.size,
    slowTransfers: { open: traffic.slowTransfers.size, cutOff: traffic.slowTransfers.cutOff },
    circuitsClosed: circuitsClosed?.() ?? 0,
    introductions: { ...core.introductions.counts },
    memoryBytes: process.memoryUsage.rss(),
  };
}
