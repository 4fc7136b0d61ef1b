import { formatOffers, siteChallenge } from '../../../sdk-ts/wire/challenge.js';
import type { TokenKey } from '../issuer/key-derivation.js';
import type { Keyring } from '../issuer/keyring.js';

/** `WWW-Authenticate` (RFC 9577, section 2.1). It names every key whose tokens can be spent. */
export class Challenges {
  readonly #keyring: Keyring;
  readonly #headers = new WeakMap<readonly TokenKey[], string>();

  constructor(keyring: Keyring) {
    this.#keyring = keyring;
  }

  /** Undefined while the site has no key. */
  headerFor(site: string): string | undefined {
    const keys = this.#keyring.live(site);
    if (keys.length === 0) return undefined;
    let header = this.#headers.get(keys);
    if (header === undefined) {
      // Standard clients take the first challenge, and know only type 1. Ours look for their type.
      const ordered = keys.toSorted((a, b) => a.type - b.type);
      header = formatOffers(
        ordered.map(({ type, publicKey }) => ({ challenge: siteChallenge(type, site), publicKey })),
      );
      this.#headers.set(keys, header);
    }
    return header;
  }
}
