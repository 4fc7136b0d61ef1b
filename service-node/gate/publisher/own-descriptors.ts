/** The service's descriptors, as its tor has them or as clients get them from Tor. */

import { type Onion, withFreed } from '../../../sdk-ts/onion/module.js';
import { equalPublic } from '../../../sdk-ts/wire/bytes.js';

interface Held {
  key: Uint8Array;
  text: string;
  period: number;
  revision: bigint;
  lifetimeSeconds: number;
  /** Once tor stops serving it, the service may be gone, and we stop vouching for it. */
  until: number;
}

export class OwnDescriptors {
  readonly #onion: Onion;
  readonly #address: string;
  readonly #minutes: number;
  readonly #held = new Map<number, Held>();

  constructor(onion: Onion, address: string, periodMinutes: number) {
    this.#onion = onion;
    this.#address = address;
    this.#minutes = periodMinutes;
  }

  /** At most one for each of `periods`. It forgets the rest. */
  at(periods: number[], now: number): Held[] {
    for (const [period, { until }] of this.#held) {
      if (now >= until || !periods.includes(period)) this.#held.delete(period);
    }
    return [...this.#held.values()];
  }

  /** Keeps the descriptors that are for one of `periods`. Returns whether any is a newer revision. */
  offer(texts: string[], periods: number[], now: number): boolean {
    const offered = texts.flatMap((text) => this.#read(text, periods, now) ?? []);
    if (offered.length === 0) {
      throw new Error('it is for another time period: check the clock and --period-minutes');
    }
    const before = this.at(periods, now);
    let hasNewer = false;
    for (const fetched of offered) {
      const held = before.find(({ period }) => period === fetched.period);
      // Each copy is its own encryption of a revision, and a relay that missed an upload is behind.
      if (held?.revision === fetched.revision) held.until = fetched.until;
      if (held && held.revision >= fetched.revision) continue;
      this.#held.set(fetched.period, fetched);
      hasNewer = true;
    }
    return hasNewer;
  }

  #read(text: string, periods: number[], now: number): Held | undefined {
    return withFreed(this.#onion.Descriptor.fromText(text, now), (descriptor) => {
      const key = descriptor.blindedKey();
      const period = periods.find((it) => equalPublic(this.#keyIn(it), key));
      if (period === undefined) return undefined;
      const lifetimeSeconds = descriptor.lifetimeMinutes() * 60;
      const until = Math.min(now + lifetimeSeconds, descriptor.expires());
      return { key, text, period, revision: descriptor.revision(), lifetimeSeconds, until };
    });
  }

  #keyIn(period: number): Uint8Array {
    const service = new this.#onion.Service(this.#address, period, this.#minutes);
    return withFreed(service, (it) => it.blindedKey());
  }
}
