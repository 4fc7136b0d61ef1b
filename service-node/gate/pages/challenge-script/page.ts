/** What the gate has written into the page. */

import { parseQuote } from '../../../../sdk-ts/wire/work.js';
import type { PageKind } from '../occasion.js';

export function element<Kind extends HTMLElement>(selector: string): Kind {
  return document.querySelector(selector) as Kind;
}

const { dataset } = element('main');
const offer = element<HTMLDataElement>('data');

export const kind = dataset.kind as PageKind;
/** Nothing shows that the refused request began on this site or with the visitor. */
export const mayBeForeign = dataset.foreign !== undefined;
/** Why the gate refused: the code of `Postern-Refusal`. */
export const reason = offer.dataset.reason;
/** The tokens that a new pass needs for this page. */
export const need = Number(offer.dataset.need);
/** With its time on the page's clock, in seconds. */
export const quoted = { quote: parseQuote(offer.value), at: 0 };

const [navigation] = performance.getEntriesByType('navigation') as PerformanceNavigationTiming[];
export const isReload = (navigation?.type ?? 'reload') === 'reload';

/** This script came from the cache, so the browser has been challenged here before. */
export function hasBeenHere(): boolean {
  const files = performance.getEntriesByType('resource') as PerformanceResourceTiming[];
  return files.some((it) => it.initiatorType === 'script' && it.transferSize === 0);
}
