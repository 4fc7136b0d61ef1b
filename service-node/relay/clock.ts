import type { Clock } from '../clock.js';
import { Secret } from '../issuer/secret.js';
import { MaskedClock } from '../masked-clock.js';

/** The clock of a relay or a hidden directory, from the secret key that it has for life. */
export function maskedClockFor(secretKey: Uint8Array): Clock {
  return new MaskedClock(new Secret(secretKey).derive('clock')).now;
}
