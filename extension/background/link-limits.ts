/** How many tokens the requests that follow from other sites' links may cost. */

export interface LinkRecord {
  /** When a link last loaded a page, which may have used up the pass. */
  loadedAt?: number;
  /** When a page last cost a token that the visitor had not asked for. */
  paidAt?: number;
  /** When any such request cost one, within the last minute. */
  spends?: number[];
}

/** Each subdomain can need its own pass, so links could drain the wallet. */
const PAGE_INTERVAL_MS = 300_000;
/** A third of what the wallet allows a site. */
const SPENDS_A_MINUTE = 4;
const MINUTE_MS = 60_000;

/** The record after one more token, or undefined if that would be too many. */
export function afterSpend(
  record: LinkRecord | undefined,
  isUnaskedPage: boolean,
  now: number,
): LinkRecord | undefined {
  const { paidAt = -Infinity, spends = [] } = record ?? {};
  const recent = spends.filter((at) => now - at < MINUTE_MS);
  if (recent.length >= SPENDS_A_MINUTE) return undefined;
  if (isUnaskedPage && now - paidAt < PAGE_INTERVAL_MS) return undefined;
  return { ...record, ...(isUnaskedPage && { paidAt: now }), spends: [...recent, now] };
}

/** Whether links may have had a part in what the wallet spent within the last minute. */
export function hadPartInSpending(record: LinkRecord | undefined, now: number): boolean {
  const { loadedAt = -Infinity, spends = [] } = record ?? {};
  return now - Math.max(loadedAt, ...spends) < MINUTE_MS;
}
