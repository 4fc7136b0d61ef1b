/**
 * What the issuer knows of the names that it serves.
 *
 * A store that was upgraded has tokens under keys that derive from no name. Wallets spend only under
 * keys that a site names, so one name, the heir, inherits those keys for good.
 */

import type { Secret } from '../../common/secret.js';
import type { GateState } from '../store/gate-state.js';
import type { Inspection, Store } from '../store/store.js';

/** Holds the heir's digest, and after it `OWN` if that was the gate's own name and no guess. */
const HEIR = 'inherited-keys';
const OWN = ' own';
const MAX_USED = 16;
/** How likely a name is to be the one that wallets know: an address least, and an onion name most. */
const RANKS = [/^/, /^(?!localhost\b|\[|[\d.:]+$)/, /^[a-z2-7]{56}\.onion$/];

type SiteNamesDeps = { secret: Secret; store: Pick<Store, 'swap'>; state: GateState };

export class SiteNames {
  /** When the store was upgraded, if it is from before keys had names. */
  upgradedAt: number | undefined;
  /** The last name for which keys were made. */
  lastDerived: string | undefined;
  readonly #deps: SiteNamesDeps;
  #own: string | undefined;
  /** As in the store. A digest, since a store on another host must not learn the name. */
  #stored: string | undefined;
  /** `isSettled` once it is to be stored. Until then a likelier name takes its place. */
  #choice: { digest: string; rank: number; isSettled: boolean } | undefined;
  #lastUsed: string | undefined;

  constructor(deps: SiteNamesDeps) {
    this.#deps = deps;
  }

  /** The gate's address, if it knows that. */
  get own(): string | undefined {
    return this.#own;
  }

  set own(site: string | undefined) {
    this.#own = site;
    this.#settle();
  }

  /** The name that the operator most likely means. */
  get usual(): string | undefined {
    return this.#own ?? this.#lastUsed ?? this.lastDerived;
  }

  get heir(): string | undefined {
    return this.#choice?.digest;
  }

  get needsHeir(): boolean {
    return this.upgradedAt !== undefined && !this.#choice?.isSettled;
  }

  /** The name that goes into the site's keys and quotes: none for the heir. */
  labelOf(site: string): string | undefined {
    return this.heir !== undefined && this.heir === this.#digest(site) ? undefined : site;
  }

  /** Where the gate does not know its name, the first onion name inherits, or else the likeliest so far. */
  offerInheritance(site: string): void {
    if (!this.needsHeir || this.#own !== undefined) return;
    const rank = RANKS.findLastIndex((pattern) => pattern.test(site));
    if (rank <= (this.#choice?.rank ?? -1)) return;
    this.#choice = { digest: this.#digest(site), rank, isSettled: rank === RANKS.length - 1 };
    this.#settle();
  }

  learn({ values, upgradedAt }: Inspection): void {
    this.upgradedAt = upgradedAt;
    this.#stored = values[HEIR];
    this.#settle();
  }

  /** A token was issued or spent under this name. */
  noteUse(site: string): void {
    if (site === this.#lastUsed) return;
    this.#lastUsed = site;
    const [digest, { sites }] = [this.#digest(site), this.#deps.state.contents];
    const others = sites.filter((it) => it !== digest);
    if (this.#choice?.digest === digest && this.#choice.rank > 0) this.#choice.isSettled = true;
    this.#deps.state.update({ sites: [...others, digest].slice(-MAX_USED) });
  }

  /** Whether it is more than a stranger's `Host` header. */
  isEstablished(site: string): boolean {
    if (site === this.#own) return true;
    const digest = this.#digest(site);
    return digest === this.heir || this.#deps.state.contents.sites.includes(digest);
  }

  /** Brings the store and the choice together. If a write fails, the next look at the store repeats it. */
  #settle(): void {
    const stored = this.#stored;
    if (this.upgradedAt === undefined) return;
    // The gate's own name corrects a guess. It replaces no other own name, which would link the two.
    const isOwnDue = this.#own !== undefined && !stored?.endsWith(OWN);
    const digest = isOwnDue ? this.#digest(this.#own ?? '') : stored?.replace(OWN, '');
    if (digest !== undefined) this.#choice = { digest, rank: 0, isSettled: true };
    if (!this.#choice?.isSettled || (stored !== undefined && !isOwnDue)) return;
    const next = this.#choice.digest + (isOwnDue ? OWN : '');
    this.#deps.store.swap(HEIR, stored, next).catch(() => {});
  }

  #digest(site: string): string {
    return this.#deps.secret.derive('store', site).toString('hex', 0, 16);
  }
}
