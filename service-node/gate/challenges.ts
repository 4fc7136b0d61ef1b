import { formatOffers, siteChallenge } from '../../sdk-ts/wire/challenge.js';
import type { Keyring, TokenKey } from '../issuer/keyring.js';

/** A stranger chooses the `Host` header, so the cache is small and simply starts again. */
const MAX_CACHED_SITES = 64;

/** The `WWW-Authenticate` header. It names every live key, so clients know what they may spend. */
export class Challenges {
  readonly #keyring: Keyring;
  readonly #headers = new Map<string, string>();
  #keys: readonly TokenKey[] = [];

  constructor(keyring: Keyring) {
    this.#keyring = keyring;
  }

  headerFor(site: string): string {
    const keys = this.#keyring.live();
    if (keys !== this.#keys || this.#headers.size > MAX_CACHED_SITES) {
      this.#keys = keys;
      this.#headers.clear();
    }
    let header = this.#headers.get(site);
    if (header === undefined) {
      // Standard clients take the first challenge, and know only type 1. Ours look for their type.
      const ordered = keys.toSorted((a, b) => a.type - b.type);
      header = formatOffers(
        ordered.map(({ type, publicKey }) => ({ challenge: siteChallenge(type, site), publicKey })),
      );
      this.#headers.set(site, header);
    }
    return header;
  }
}
