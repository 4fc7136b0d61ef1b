/** One site's tokens: earned ahead, and spent one to an introduction. */

import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { KeyGuard } from '../../sdk-ts/client/issuance.js';
import { SiteClient } from '../../sdk-ts/client/site-client.js';
import {
  type CommittedLists,
  isSpendable,
  statusOfIssuing,
} from '../../sdk-ts/lookup/key-status.js';
import { expectsList, isRecent, loadLists, saveLists } from '../../sdk-ts/lookup/saved-lists.js';
import type { Transport } from '../../sdk-ts/net/transport.js';
import type { Storage } from '../../sdk-ts/wallet/storage.js';
import { Wallet } from '../../sdk-ts/wallet/wallet.js';
import { fromBase64url } from '../../sdk-ts/wire/bytes.js';
import { compactToken } from '../../sdk-ts/wire/compact-token.js';
import { parseToken } from '../../sdk-ts/wire/token.js';
import type { Clock } from '../common/clock.js';
import { ignoring } from '../common/errors.js';
import { lockFolder, type Unlock } from '../common/folder-lock.js';
import { readSecretFile, writePrivateFile } from '../common/secret-file.js';

/** What is left must outlast a few retries, and the introduction that earns more. */
const LOW = 8;
const BATCH = 16;
/** Lists that have not changed are written again after this long, to keep their date true. */
const RESAVE_SECONDS = 3600;

interface StockDeps {
  origin: URL;
  site: string;
  storage: Storage;
  clock: Clock;
  /** A circuit of its own. */
  connect(): Transport;
  /** What the directories last said of the site's keys. */
  commitments(): CommittedLists;
  /** Spend even if they have never had a list. The site could then give each visitor a key of their own. */
  allowsUnchecked: boolean;
}

export class Stock {
  readonly #deps: StockDeps;
  readonly #wallet: Wallet;

  constructor(deps: StockDeps) {
    this.#deps = deps;
    this.#wallet = new Wallet(deps.site, deps.storage, deps.clock);
  }

  /** In compact form. It has left the wallet for good before it is returned. */
  async take(): Promise<Uint8Array | undefined> {
    if (this.#deps.commitments().length === 0 && !this.#deps.allowsUnchecked) {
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
    const { origin, storage, connect } = this.#deps;
    const guard: KeyGuard = {
      async beforeSpending() {},
      beforeIssuance: (key) => this.#beforeIssuance(key),
    };
    const transport = connect();
    const client = new SiteClient({ origin, storage, guard, transport, newCircuit: connect });
    await client.stock(BATCH, { signal });
    return BATCH;
  }

  async #beforeIssuance(key: { key: string; keyClass: string }): Promise<void> {
    const [{ lists, readAt }, now] = [await this.#lists(), this.#deps.clock()];
    if (!isRecent(readAt, now)) {
      throw new Error('it has published its keys before, but no directory has them now');
    }
    if (statusOfIssuing(lists, key, now) !== 'contradicted') return;
    throw new Error('its key is not the one that it has published, and could mark you');
  }

  /** What the directories say, or else the saved lists: an empty answer does not cancel those. */
  async #lists(): Promise<{ lists: CommittedLists; readAt: number }> {
    const { storage, site, commitments, clock } = this.#deps;
    const saved = await loadLists(storage, site);
    const [lists, now, earlier] = [commitments(), clock(), saved?.lists.map(({ keys }) => keys)];
    if (lists.length === 0) {
      return saved && earlier && expectsList(saved.listedAt, now)
        ? { lists: earlier, readAt: saved.listedAt }
        : { lists, readAt: now };
    }
    if (!isDeepStrictEqual(lists, earlier) || now >= (saved?.listedAt ?? 0) + RESAVE_SECONDS) {
      const dated = lists.map((keys) => ({ url: '', at: now, keys: [...keys] }));
      await saveLists(storage, site, { listedAt: now, lists: dated });
    }
    return { lists, readAt: now };
  }

  /** There is no challenge yet to name the live keys, so the site's commitments stand in for it. */
  async #spendable(): Promise<{ key: string; count: number }[]> {
    const { lists } = await this.#lists();
    return (await this.#wallet.holdings()).filter(({ key }) => isSpendable(lists, key));
  }
}

/** Wallets on disk, a file for each site. */
export async function openWalletFolder(folder: string): Promise<Storage & { close: Unlock }> {
  // Two proxies would each spend the same token, which the site could link.
  const close = await lockFolder(folder, 'proxy');
  const pathOf = (key: string): string => join(folder, `${key.replace(/^postern:/, '')}.json`);
  return {
    get: (key) => readSecretFile(pathOf(key), String).catch(ignoring('ENOENT')),
    set: (key, value) => writePrivateFile(pathOf(key), value),
    close,
  };
}
