/** The service's descriptor as clients get it from Tor. */

import { type Onion, withFreed } from '../../sdk-ts/onion/module.js';
import { equalPublic } from '../../sdk-ts/wire/bytes.js';

interface Held {
  text: string;
  period: number;
  revision: bigint;
  lifetimeSeconds: number;
  /** Once tor stops serving it, the service may be gone, and we stop vouching for it. */
  until: number;
}

export class OwnDescriptor {
  readonly #onion: Onion;
  readonly #address: string;
  readonly #minutes: number;
  #held: Held | undefined;

  constructor(onion: Onion, address: string, periodMinutes: number) {
    this.#onion = onion;
    this.#address = address;
    this.#minutes = periodMinutes;
  }

  at(now: number): Held | undefined {
    return this.#held && now < this.#held.until ? this.#held : undefined;
  }

  /** Takes what tor has fetched, if it is for one of `periods`. Returns whether it is news. */
  offer(text: string, periods: number[], now: number): boolean {
    const fetched = withFreed(this.#onion.Descriptor.fromText(text, now), (descriptor): Held => {
      const period = periods.find((it) => equalPublic(this.#keyIn(it), descriptor.blindedKey()));
      if (period === undefined) {
        throw new Error('it is for another time period: check the clock and --period-minutes');
      }
      const lifetimeSeconds = descriptor.lifetimeMinutes() * 60;
      const until = Math.min(now + lifetimeSeconds, descriptor.expires());
      return { text, period, revision: descriptor.revision(), lifetimeSeconds, until };
    });

    const held = this.at(now);
    if (held?.period === fetched.period && held.revision >= fetched.revision) {
      // Each relay gets its own encryption of a revision, and one that missed an upload is behind.
      if (held.revision === fetched.revision) held.until = fetched.until;
      return false;
    }
    this.#held = fetched;
    return true;
  }

  #keyIn(period: number): Uint8Array {
    const service = new this.#onion.Service(this.#address, period, this.#minutes);
    return withFreed(service, (it) => it.blindedKey());
  }
}
