import { lru } from 'tiny-lru';
import { type Clock, MaskedClock } from '../common/clock.js';
import type { Secret } from '../common/secret.js';

type SiteClock = Pick<MaskedClock, 'now' | 'at'>;

/** The clock that is shown under a site's name. */
export type SiteClocks = (site: string) => SiteClock;

/** A stranger chooses the `Host` header. */
const MAX_CACHED = 256;

/**
 * Half of the offset is the name's own, since equal clocks would link two names. The other half is the
 * gate's, or the mean over many made-up names would be the host's clock.
 */
export function maskedClocks(secret: Secret, host: Clock): SiteClocks {
  const common = new MaskedClock(secret.derive('clock'));
  const clocks = lru<SiteClock>(MAX_CACHED);
  return (site) => {
    let clock = clocks.get(site);
    if (clock === undefined) {
      const own = new MaskedClock(secret.derive('clock', site));
      const at = (time: number): number =>
        Math.floor(time + (common.offsetAt(time) + own.offsetAt(time)) / 2);
      // A flood asks many times in each of the host's milliseconds.
      let [asked, shown] = [Number.NaN, 0];
      const now = (): number => {
        const time = host();
        if (time !== asked) [asked, shown] = [time, at(time)];
        return shown;
      };
      clock = { at, now };
      clocks.set(site, clock);
    }
    return clock;
  };
}
