/**
 * What the issuer knows of the names that it serves.
 *
 * A store that was upgraded has tokens under keys that derive from no name. Wallets spend only under
 * keys that a site names, so one name inherits those keys, for good.
 */

import type { GateState } from '../store/gate-state.js';
import type { Inspection, Store } from '../store/store.js';
import type { Secret } from './secret.js';

const HEIR = 'inherited-keys';
const MAX_USED = 16;
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])(:\d+)?$/;

export class SiteNames {
  /** When the store was upgraded, if it is from before keys had names. */
  upgradedAt: number | undefined;
  /** The last name for which keys were made. */
  lastDerived: string | undefined;
  readonly #secret: Secret;
  readonly #store: Pick<Store, 'swap'>;
  readonly #state: GateState;
  #own: string | undefined;
  /** As a digest, since a store on another host must not learn the name. */
  #heir: string | undefined;
  /** A loopback name, which stands in until another is asked for. The operator may be trying the gate. */
  #standIn: string | undefined;
  #lastUsed: string | undefined;

  constructor(parts: { secret: Secret; store: Pick<Store, 'swap'>; state: GateState }) {
    this.#secret = parts.secret;
    this.#store = parts.store;
    this.#state = parts.state;
  }

  /** The gate's address, if it knows that. */
  get own(): string | undefined {
    return this.#own;
  }

  set own(site: string | undefined) {
    this.#own = site;
    if (site !== undefined) this.offerInheritance(site);
  }

  /** The name that the operator most likely means. */
  get usual(): string | undefined {
    return this.#own ?? this.#lastUsed ?? this.lastDerived;
  }

  get heir(): string | undefined {
    return this.#heir ?? this.#standIn;
  }

  get needsHeir(): boolean {
    return this.upgradedAt !== undefined && this.#heir === undefined;
  }

  /** The name that goes into the site's keys and quotes: none for the heir. */
  labelOf(site: string): string | undefined {
    return this.heir !== undefined && this.heir === this.#digest(site) ? undefined : site;
  }

  /** The gate's own name inherits, or else the first that a client asks for. */
  offerInheritance(site: string): void {
    if (!this.needsHeir || site !== (this.#own ?? site)) return;
    if (site !== this.#own && LOOPBACK.test(site)) {
      this.#standIn ??= this.#digest(site);
      return;
    }
    this.#heir = this.#digest(site);
    this.#storeHeir(this.#heir);
  }

  learn({ values, upgradedAt }: Inspection): void {
    this.upgradedAt = upgradedAt;
    if (values[HEIR] !== undefined) this.#heir = values[HEIR];
    else if (this.#heir !== undefined) this.#storeHeir(this.#heir);
    else if (this.#own !== undefined) this.offerInheritance(this.#own);
  }

  /** A token was issued or spent under this name. */
  noteUse(site: string): void {
    if (site === this.#lastUsed) return;
    this.#lastUsed = site;
    const [digest, { sites }] = [this.#digest(site), this.#state.contents];
    const others = sites.filter((it) => it !== digest);
    this.#state.update({ sites: [...others, digest].slice(-MAX_USED) });
  }

  /** Whether it is more than a stranger's `Host` header. */
  isEstablished(site: string): boolean {
    if (site === this.#own) return true;
    const digest = this.#digest(site);
    return digest === this.heir || this.#state.contents.sites.includes(digest);
  }

  /** If it fails, or another gate came first, the next look at the store settles it. */
  #storeHeir(digest: string): void {
    this.#store.swap(HEIR, undefined, digest).catch(() => {});
  }

  #digest(site: string): string {
    return this.#secret.derive('store', site).toString('hex', 0, 16);
  }
}
