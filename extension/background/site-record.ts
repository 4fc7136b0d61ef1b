import type { KeyRecord } from '../../sdk-ts/lookup/key-check.js';
import { formatLists, parseLists, type SavedLists } from '../../sdk-ts/lookup/saved-lists.js';
import type { Trouble } from './failures.js';
import type { LinkRecord } from './link-limits.js';

/** Lives in `storage.session`, which is memory, and which New Identity empties. */
export interface SiteRecord {
  allowed?: boolean;
  kept?: boolean;
  wallet?: string;
  /** The keys that the site named last. */
  keys?: string[];
  keyCheck?: KeyRecord;
  /** As read from the disk, for the key check to start from. */
  savedLists?: SavedLists;
  trouble?: Trouble | undefined;
  /** The visitor has opened a page of it, and not only been led there by another site. */
  isVisited?: boolean;
  links?: LinkRecord | undefined;
  noStockingUntil?: number;
  noClaimsUntil?: number;
  /** The last pass that was bought, with no time if by a link. The cookie itself is the browser's. */
  pass?: { host: string; boughtAt: number | undefined } | undefined;
  /** When a page's request last had to queue for want of tokens. */
  queued?: { host: string; at: number } | undefined;
}

/** What the vault holds: the wallet's JSON, and on a second line any saved key lists. */
export function formatKept(wallet: string | undefined, lists: SavedLists | undefined): string {
  return `${wallet ?? ''}${lists ? `\n${formatLists(lists)}` : ''}`;
}

export function parseKept(text: string): Pick<SiteRecord, 'wallet' | 'savedLists'> {
  const [wallet, lists] = text.split('\n');
  return { ...(wallet && { wallet }), ...(lists && { savedLists: parseLists(lists) }) };
}
