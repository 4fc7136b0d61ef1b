/** What a response says about the tab that it goes to. */

import type { TabState } from '../messages.js';
import type { GateResponse } from './gate-response.js';
import { onionSiteOf } from './scope.js';
import type { Site } from './site.js';
import type { Tabs } from './tabs.js';

interface Received {
  tabId: number;
  url: string;
  fromCache?: boolean;
}

interface TabResponse {
  name: string;
  /** Undefined unless it is allowed. */
  site: Site | undefined;
  response: GateResponse;
}

export function notePageResponse(
  tabs: Tabs,
  { tabId, url }: Received,
  { name, site, response }: TabResponse,
  isLinked: boolean,
): void {
  const before = tabs.get(tabId);
  const initial = site?.record.pass ? 'inside' : 'no-gate';
  const state = stateAfter(response, before?.site === name ? before.state : initial);
  const challenge = state === 'calm' ? response.challenge : undefined;
  tabs.set(tabId, { site: name, origin: new URL(url).origin, state, challenge, isLinked });
}

export function noteOtherResponse(
  tabs: Tabs,
  { tabId, fromCache }: Received,
  { name, site, response }: TabResponse,
): void {
  const pageWasRefused = tabs.get(tabId)?.state === 'page-refused';
  const wantsConsent = response.hasQueued && !fromCache && site === undefined;
  if ((response.refused || wantsConsent) && !pageWasRefused)
    tabs.amend(tabId, name, { state: 'request-refused', challenge: undefined });
}

/** A page that we leave alone, such as the answer to a foreign form, can still load others. */
export function noteLinkedPage(tabs: Tabs, { tabId, url }: Received): void {
  const site = onionSiteOf(url);
  if (site === undefined || tabId < 0) return;
  tabs.set(tabId, { site, origin: new URL(url).origin, state: 'no-gate', isLinked: true });
}

export function stateAfterPaying(response: GateResponse, isPage: boolean): TabState {
  return response.isTrouble && !isPage ? 'inside' : stateAfter(response, 'inside');
}

function stateAfter(response: GateResponse, before: TabState): TabState {
  const { refused, isTrouble, hasQueued, challenge } = response;
  if (refused) return 'page-refused';
  if (isTrouble) return 'trouble';
  if (hasQueued) return 'inside';
  if (challenge !== undefined) return 'calm';
  return before === 'calm' || before === 'no-gate' ? before : 'inside';
}
