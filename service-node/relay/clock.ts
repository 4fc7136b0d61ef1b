import type { Clock } from '../common/clock.js';
import { MaskedClock } from '../common/masked-clock.js';
import { Secret } from '../common/secret.js';

/** The clock of a relay or a hidden directory, from the secret key that it has for life. */
export function maskedClockFor(secretKey: Uint8Array): Clock {
  return new MaskedClock(new Secret(secretKey).derive('clock')).now;
}
