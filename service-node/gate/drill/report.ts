/** What a drill measured. `--json` prints it as it is. */

import type { Mode } from '../policy/policy.js';
import type { Rule } from '../rules.js';
import type { FloodTally } from './load/flood.js';
import type { Trouble } from './load/page.js';
import type { FloodKind, VisitorKind } from './plan.js';
import type { SiteLoad } from './site-meter.js';

export interface Step {
  atOnce: number;
  served: number;
  failed: number;
  perSecond: number;
}

export interface Capacity {
  /** Of the best step. */
  perSecond: number;
  /** How many it then worked on at once: that rate times a page's time alone. */
  atOnce: number;
  /**
   * Why it went no higher. With `drill` or `bounds` the site can bear at least this much: the drill
   * ran out of processor time, or of time or connections.
   */
  limit: 'site' | 'errors' | 'drill' | 'bounds';
  /** With `errors`: the first, in the last step. */
  trouble?: Trouble | undefined;
  steps: Step[];
}

export interface Page {
  /** As it was given. */
  asked: string;
  /** Where the site's redirects led. */
  path: string;
  /** With no other load from the drill. */
  ms: number;
  bytes: number;
  /** What the rules say of it. */
  token: Rule['token'];
  capacity?: Capacity;
}

export type MeasuredPage = Page & { capacity: Capacity };

export interface Visitors {
  tried: number;
  served: number;
  challenged: number;
  /** Among those who were served. */
  waitMs?: { median: number; longest: number };
  notServed: { path: string; trouble: Trouble; afterMs: number }[];
}

export interface FloodResult {
  kind: FloodKind;
  paths: string[];
  ms: number;
  circuits: number;
  requests: FloodTally;
  /** Undefined if the gate never engaged. */
  engagedAfterMs: number | undefined;
  site: SiteLoad;
  visitors: Record<VisitorKind, Visitors>;
  /** The drill's own threads were so busy, or paused for so long, that waits may be its doing. */
  wasDrillOverloaded: boolean;
  /** This machine had less than a core for the newcomers' puzzles, so their waits are too long. */
  wasSolverStarved: boolean;
  /** From the flood's end until the site had answered on every path. Undefined if it did not. */
  recoveredAfterMs?: number;
}

/** A path that gave no page while the drill was not flooding it. */
export interface Fault {
  path: string;
  trouble: Trouble;
  /** A redirect's target, or the gate's word on why it could not reach the site. */
  detail?: string | undefined;
}

export interface Findings {
  site: string;
  host: string;
  mode: Mode;
  maxInFlight: number | undefined;
  /** As the drill began: its load average over a minute, and its cores. */
  machine: { load: number; cores: number };
  pages: Page[];
  floods: FloodResult[];
  faults: Fault[];
}

/**
 * - `held`: every honest visitor was served in every flood.
 * - `not-held`: some were not.
 * - `unsure`: some were not, but only while the drill itself was short of processor time.
 * - `site-unusable`: a path gave no page before any load.
 * - `site-failed`: the site stopped answering, and did not come back in time.
 * - `is-gate`: the address is that of a gate.
 * - `stopped` and `out-of-time`: by a signal, or at the drill's time limit.
 */
export type Verdict =
  | 'held'
  | 'not-held'
  | 'unsure'
  | 'site-unusable'
  | 'site-failed'
  | 'is-gate'
  | 'stopped'
  | 'out-of-time';

export interface Report extends Findings {
  verdict: Verdict;
}

const SITE_ERRORS: Trouble[] = ['site-down', 'too-long', 'redirect-away', 'redirect-loop'];

function missesIn({ visitors }: FloodResult): Visitors['notServed'] {
  return Object.values(visitors).flatMap(({ notServed }) => notServed);
}

/** Those that cannot be put down to the drill itself. */
export function sureMissesIn(flood: FloodResult): Visitors['notServed'] {
  return missesIn(flood).filter(({ trouble }) => {
    if (isSiteError(trouble)) return true;
    return !flood.wasDrillOverloaded && !(trouble === 'working' && flood.wasSolverStarved);
  });
}

export function isSiteError(trouble: Trouble): boolean {
  return typeof trouble === 'number' || SITE_ERRORS.includes(trouble);
}

export function judge(floods: FloodResult[]): Verdict {
  if (floods.flatMap(sureMissesIn).length > 0) return 'not-held';
  return floods.flatMap(missesIn).length > 0 ? 'unsure' : 'held';
}

/** Of an even number, the higher of the middle two. */
export function median(values: number[]): number {
  return [...values].sort((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
