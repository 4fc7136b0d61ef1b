import type { Clock } from '../clock.js';
import type { Secret } from '../issuer/secret.js';
import { MaskedClock } from '../masked-clock.js';

/** The clock that is shown under a site's name. */
export type SiteClocks = (site: string) => Pick<MaskedClock, 'now' | 'at'>;

/** A stranger chooses the `Host` header. A clock is cheap to make again, so the cache simply restarts. */
const MAX_CACHED = 256;

/** Each name has an offset of its own, since a shared one would link them. */
export function maskedClocks(secret: Secret, host: Clock): SiteClocks {
  const clocks = new Map<string, MaskedClock>();
  return (site) => {
    let clock = clocks.get(site);
    if (clock === undefined) {
      if (clocks.size >= MAX_CACHED) clocks.clear();
      clock = new MaskedClock(secret.derive('clock', site), host);
      clocks.set(site, clock);
    }
    return clock;
  };
}
