/** What the admin listener answers. Counts only: nothing here may describe one visitor. */

import * as v from 'valibot';

const Counts = v.record(v.string(), v.number());
const Setting = v.object({ value: v.number(), pinned: v.boolean() });

const LaneStatus = v.object({
  admitted: v.number(),
  turnedAway: v.number(),
  waiting: v.number(),
  inFlight: v.number(),
  delayMs: v.number(),
});

export const Status = v.object({
  mode: v.string(),
  engaged: v.boolean(),
  draining: v.boolean(),
  limit: Setting,
  price: Setting,
  lanes: v.object({ member: LaneStatus, work: LaneStatus, unverified: LaneStatus }),
  /** The refusals that ask for a token. */
  challenges: v.number(),
  refusals: Counts,
  tokensSpent: Counts,
  rationRefusals: Counts,
  passes: v.number(),
  slowTransfers: v.object({ open: v.number(), cutOff: v.number() }),
  circuitsClosed: v.number(),
  /** Only a patched tor shows any. A gate of an earlier version leaves it out. */
  introductions: v.optional(Counts, {}),
  memoryBytes: v.number(),
});

export const Keys = v.array(
  v.object({
    class: v.string(),
    type: v.number(),
    generation: v.number(),
    notBefore: v.string(),
    notAfter: v.string(),
    issues: v.boolean(),
    publicKey: v.string(),
  }),
);

/** What tells apart the gates that share a data folder. */
export const About = v.object({
  /** The `HOST:PORT` of its admin listener. */
  listener: v.nullable(v.string()),
  publishes: v.boolean(),
  uptimeSeconds: v.number(),
});

export type About = v.InferOutput<typeof About>;
export type LaneStatus = v.InferOutput<typeof LaneStatus>;
export type Status = v.InferOutput<typeof Status>;
export type Keys = v.InferOutput<typeof Keys>;
