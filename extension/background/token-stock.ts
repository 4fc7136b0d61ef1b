/** Sums a wallet up for the popup. */

import { countOf, type Holding } from '../../sdk-ts/wallet/wallet.js';
import type { TabView, TokenStock } from '../messages.js';

export function stockByKind(holdings: Holding[]): TabView['tokens'] {
  return {
    work: stockOf(holdings.filter(({ keyClass }) => keyClass !== 'member')),
    member: stockOf(holdings.filter(({ keyClass }) => keyClass === 'member')),
  };
}

function stockOf(holdings: Holding[]): TokenStock | undefined {
  if (holdings.length === 0) return undefined;
  const expiries = holdings.map(({ notAfter }) => notAfter);
  const [firstExpiry, lastExpiry] = [Math.min(...expiries), Math.max(...expiries)];
  return { count: countOf(holdings), firstExpiry, lastExpiry };
}
