/** Who a request is from, as far as admission cares. */

export const LANES = ['member', 'work', 'unverified'] as const;
export type Lane = (typeof LANES)[number];

export function byLane<Value>(read: (lane: Lane) => Value): Record<Lane, Value> {
  return { member: read('member'), work: read('work'), unverified: read('unverified') };
}

/**
 * Lowest first. The three of the unverified lane take turns, so that none crowds out another:
 * `short` is for passes that cannot pay the going rate, and `waited` for those from the waiting line.
 */
export const CLASSES = ['stranger', 'short', 'waited', 'work', 'member'] as const;
export type QueueClass = (typeof CLASSES)[number];

export function laneOf(queueClass: QueueClass): Lane {
  return queueClass === 'member' || queueClass === 'work' ? queueClass : 'unverified';
}

/** For a `FairTable`. */
export function rankOf(queueClass: QueueClass): number {
  return CLASSES.indexOf(queueClass);
}
