/** Gets tor ready for one connection: the descriptor first, and a token for each introduction. */

import { lru } from 'tiny-lru';
import { messageOf } from '../../sdk-ts/errors.js';
import { isOnion, siteOf } from '../../sdk-ts/wire/names.js';
import { cannot } from '../common/errors.js';
import type { Log } from '../common/log.js';
import type { ClientTor } from './client-tor.js';
import { type Route, Unroutable } from './listener.js';
import type { Lookups } from './lookups.js';
import { FAILURE } from './socks.js';
import type { Stock } from './stock.js';

interface RouterDeps {
  tor(): Promise<ClientTor>;
  /** Undefined if there are no directories. */
  lookups: Lookups | undefined;
  /** A directory's own descriptor has to come from somewhere. */
  directoryHosts: ReadonlySet<string>;
  hsdirFallback: boolean;
  stocks: ReadonlyMap<string, Stock>;
  isAddress(name: string): boolean;
  log: Log;
}

/** Only directories and, with the fallback, whatever a page names. */
const MAX_FAILED = 256;

export class OnionRouter {
  readonly #deps: RouterDeps;
  /** How many of our connections wait for each address. */
  readonly #waiting = new Map<string, number>();
  /** Addresses whose descriptor came from an HSDir, and has since failed. */
  readonly #failed = lru<true>(MAX_FAILED);

  constructor(deps: RouterDeps) {
    this.#deps = deps;
  }

  readonly route = async (hostname: string | undefined): Promise<Route> => {
    const tor = await this.#deps.tor();
    await tor.checkSettings();
    if (hostname === undefined || !isOnion(hostname)) {
      return { socket: await tor.openSocks(), settle() {} };
    }
    const address = siteOf(hostname);
    if (address === undefined || !this.#deps.isAddress(address)) {
      throw new Unroutable(FAILURE.hostUnreachable, 'a client asked for an invalid onion address');
    }
    const source = await this.#provideDescriptor(tor, address);
    const socket = await tor.openSocks();
    this.#count(address, 1);
    const settle: Route['settle'] = (outcome) => {
      this.#count(address, -1);
      if (outcome === 'failed' && source === 'hsdir') this.#failed.set(address, true);
    };
    return { socket, settle };
  };

  /** Other programs may use the same tor. Their introductions get nothing of ours. */
  readonly tokenFor = async (address: string): Promise<Uint8Array | undefined> => {
    if (!this.#waiting.has(address)) return undefined;
    try {
      return await this.#deps.stocks.get(address)?.take();
    } catch (error) {
      this.#deps.log(`an introduction goes without a token: ${messageOf(error)}`);
      return undefined;
    }
  };

  /** A connection that waits on an older descriptor's introduction points goes on with this one's. */
  async refresh(address: string, descriptors: readonly string[]): Promise<void> {
    if (this.#waiting.has(address)) await (await this.#deps.tor()).handOver(address, descriptors);
  }

  async #provideDescriptor(tor: ClientTor, address: string): Promise<'directory' | 'hsdir'> {
    const { lookups, directoryHosts, hsdirFallback } = this.#deps;
    if (lookups && !directoryHosts.has(address)) {
      // No fallback for this, or whoever floods a directory could send every visit to an HSDir.
      const found = await lookups.get(address).catch(cannot('look an address up'));
      if (await tor.handOver(address, found.descriptors)) return 'directory';
      if (!hsdirFallback) {
        const message = 'no directory has a current descriptor for an address that was asked for';
        throw new Unroutable(FAILURE.hostUnreachable, message);
      }
    }
    const evenIfHeld = this.#failed.has(address);
    this.#failed.delete(address);
    if (await tor.askHsDir(address, { evenIfHeld })) return 'hsdir';
    throw new Unroutable(FAILURE.hostUnreachable, 'no HSDir gave a descriptor that was asked for');
  }

  #count(address: string, change: number): void {
    const count = (this.#waiting.get(address) ?? 0) + change;
    if (count > 0) this.#waiting.set(address, count);
    else this.#waiting.delete(address);
  }
}
