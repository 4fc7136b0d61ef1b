/** One site's tokens: earned ahead, and spent one to an introduction. */

import { SiteClient } from '../../sdk-ts/client/site-client.js';
import type { Transport } from '../../sdk-ts/client/transport.js';
import {
  type CommittedLists,
  isSpendable,
  statusOfIssuing,
} from '../../sdk-ts/lookup/key-status.js';
import type { Storage } from '../../sdk-ts/wallet/storage.js';
import { Wallet } from '../../sdk-ts/wallet/wallet.js';
import { fromBase64url } from '../../sdk-ts/wire/bytes.js';
import { compactToken } from '../../sdk-ts/wire/compact-token.js';
import { parseToken } from '../../sdk-ts/wire/token.js';
import type { Clock } from '../clock.js';

/** What is left must outlast a few retries, and the introduction that earns more. */
const LOW = 8;
const BATCH = 16;

interface StockParts {
  origin: URL;
  site: string;
  storage: Storage;
  clock: Clock;
  /** A circuit of its own. */
  connect(): Transport;
  /** What the directories last said of the site's keys. */
  commitments(): CommittedLists;
  /** Spend even if they have said nothing. The site could then give each visitor a key of their own. */
  allowsUnchecked: boolean;
}

export class Stock {
  readonly #parts: StockParts;
  readonly #wallet: Wallet;

  constructor(parts: StockParts) {
    this.#parts = parts;
    this.#wallet = new Wallet(parts.site, parts.storage, parts.clock);
  }

  /** In compact form. It has left the wallet for good before it is returned. */
  async take(): Promise<Uint8Array | undefined> {
    if (this.#parts.commitments().length === 0 && !this.#parts.allowsUnchecked) {
      throw new Error("no directory has the site's token keys, so a token could mark you");
    }
    const keys = (await this.#spendable()).map(({ key }) => key);
    const token = await this.#wallet.take(keys);
    return token ? compactToken(parseToken(fromBase64url(token, 'the token'))) : undefined;
  }

  /** Earns a batch if few are left. Resolves to how many it earned. */
  async topUp(signal: AbortSignal): Promise<number> {
    const held = (await this.#spendable()).reduce((sum, { count }) => sum + count, 0);
    if (held >= LOW) return 0;
    const { origin, storage, connect, commitments, clock } = this.#parts;
    const guard = {
      async beforeSpending() {},
      async beforeIssuance(key: { key: string; keyClass: string }) {
        if (statusOfIssuing(commitments(), key, clock()) !== 'contradicted') return;
        throw new Error('its key is not the one that it has published, and could mark you');
      },
    };
    const client = new SiteClient({ origin, storage, guard, transport: connect() });
    await client.stock(BATCH, { signal });
    return BATCH;
  }

  /** There is no challenge yet to name the live keys, so the site's commitments stand in for it. */
  async #spendable(): Promise<{ key: string; count: number }[]> {
    const lists = this.#parts.commitments();
    return (await this.#wallet.holdings()).filter(({ key }) => isSpendable(lists, key));
  }
}
