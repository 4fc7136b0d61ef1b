/** How many passes a second may go to those who wait. */

import { TARGET_DELAY_MS } from '../policy/alarm.js';
import { LANES, type Lanes } from '../policy/lanes.js';
import type { PassSettings } from '../settings/defaults.js';

/** A page with 60 images, and some clicks after it. */
export const WAITED_REQUESTS = 150;
/** What a pass is expected to ask of the site. If they ask more, their queue shows it. */
const REQUESTS_PER_VISIT = WAITED_REQUESTS / 2;
/** The lanes keep this much for the unverified, however busy the others are. */
const LEAST_SHARE = 0.1;
const SHARE_OF_PASS_TABLE = 0.1;
const UNKNOWN_HOLD_MS = 1000;

export function passesPerSecond(
  lanes: Pick<Lanes, 'limit' | 'states' | 'delayOf'>,
  { maxPasses, passSeconds }: Pick<PassSettings, 'maxPasses' | 'passSeconds'>,
): number {
  if (lanes.delayOf('waited') > TARGET_DELAY_MS) return 0;
  const { limit, states } = lanes;
  const freeSlots = Math.max(
    limit * LEAST_SHARE,
    limit - states.member.inFlight - states.work.inFlight,
  );
  const holdMs =
    states.unverified.holdMs ??
    (Math.max(...LANES.map((lane) => states[lane].holdMs ?? 0)) || UNKNOWN_HOLD_MS);
  const bearable = (1000 * freeSlots) / holdMs / REQUESTS_PER_VISIT;
  return Math.min(bearable, (maxPasses * SHARE_OF_PASS_TABLE) / passSeconds);
}
