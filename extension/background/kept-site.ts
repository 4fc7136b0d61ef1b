/** What the vault holds for a site: its wallet, with the lists that its keys were checked against. */

import { formatLists, parseLists, type SavedLists } from '../../sdk-ts/lookup/saved-lists.js';
import type { SiteRecord } from './site-record.js';

export type KeptSite = Pick<SiteRecord, 'wallet' | 'savedLists'>;

/** The wallet's JSON, and then the lists' on a line of their own, if the site has had any. */
export function formatKept(wallet: string | undefined, lists: SavedLists | undefined): string {
  return `${wallet ?? ''}${lists ? `\n${formatLists(lists)}` : ''}`;
}

export function parseKept(text: string): KeptSite {
  const [wallet, lists] = text.split('\n');
  return { ...(wallet && { wallet }), ...(lists && { savedLists: parseLists(lists) }) };
}
