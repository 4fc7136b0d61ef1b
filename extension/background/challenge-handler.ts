/**
 * Answers challenges. A refused request is held while a token is found, and then redirected to its
 * own URL: the only kind of retry that keeps a form's body and needs no script in the page.
 */

import type { Purchase } from '../../sdk-ts/client/pass-purchases.js';
import { resolvesWithin } from '../../sdk-ts/common/async.js';
import { passesIn, withoutGateCookies } from '../../sdk-ts/wire/cookies.js';
import { GATE_PREFIX, HEADERS } from '../../sdk-ts/wire/names.js';
import { isTokenAuthorization, tokenHeader } from '../../sdk-ts/wire/token.js';
import type { TabState } from '../messages.js';
import { type GateResponse, type Header, readResponse } from './gate-response.js';
import { isForeignLink, siteInScope } from './scope.js';
import type { Site } from './site.js';
import type { SiteRegistry } from './site-registry.js';
import type { Tabs } from './tabs.js';

type Sending = browser.webRequest._OnBeforeSendHeadersDetails;
type Receiving = browser.webRequest._OnHeadersReceivedDetails & { fromCache?: boolean };
type Decision = browser.webRequest.BlockingResponse;

/** A request of an allowed site, through its retries and redirects. */
interface TrackedRequest {
  /** `purchases.count` when the latest hop left. */
  sentAfter: number;
  retries: number;
  tokensSent: number;
  /** For the next hop only, and only if it goes to this URL. */
  ready?: { url: string; token: string; giveBack(): void } | undefined;
  /** The token that the latest hop carried, and its header's value. */
  carried?: { token: string; value: string; isRenewal: boolean } | undefined;
  purchase?: Purchase | undefined;
  fetchSite?: string | undefined;
  /** Another request is buying a pass, and the next hop is to wait for it. */
  wait?: { forPass: Promise<void>; sliceMs: number } | undefined;
}

const MAX_TRACKED = 2048;
const MAX_RETRIES = 4;
const MAX_TOKENS = 2;
/** Ten slices outlast the longest solve, and Firefox allows a request twenty redirects. */
const FIRST_SLICE_MS = 20;
const SLICE_GROWTH = 3;

export class ChallengeHandler {
  readonly #sites: SiteRegistry;
  readonly #tabs: Tabs;
  readonly #tracked = new Map<string, TrackedRequest>();

  constructor(sites: SiteRegistry, tabs: Tabs) {
    this.#sites = sites;
    this.#tabs = tabs;
  }

  /**
   * Waits for another request's pass. Firefox hands us events in batches and takes the answers only
   * all together, so one long wait could block the very request that it waits for. The wait is
   * therefore cut into growing slices. Each ends in a redirect, which also picks up the new cookie.
   */
  async beforeRequest({ requestId, url }: { requestId: string; url: string }): Promise<Decision> {
    const tracked = this.#tracked.get(requestId);
    const wait = tracked?.wait;
    if (tracked === undefined || wait === undefined) return {};
    const hasCome = await resolvesWithin(wait.forPass, wait.sliceMs);
    tracked.wait = hasCome ? undefined : { ...wait, sliceMs: wait.sliceMs * SLICE_GROWTH };
    return { redirectUrl: url };
  }

  async beforeSend(request: Sending): Promise<Decision> {
    const { requestId, requestHeaders: given = [] } = request;
    // Firefox may copy a header to the next hop of a redirect. A token is for one hop only.
    const { carried, ready } = this.#tracked.get(requestId) ?? {};
    const headers = given.filter(({ value }) => carried === undefined || value !== carried.value);
    const unchanged = headers.length === given.length ? {} : { requestHeaders: headers };

    const site = this.#sites.active(scopeOf(request) ?? '');
    if (site === undefined) {
      this.finished(request);
      return unchanged;
    }
    const tracked = this.#track(requestId, site);
    tracked.sentAfter = site.purchases.count;
    tracked.ready = tracked.carried = undefined;
    tracked.fetchSite = headers.find(({ name }) => /^sec-fetch-site$/i.test(name))?.value;

    const url = new URL(request.url);
    const sendsPass = headers.some(
      ({ name, value = '' }) => /^cookie$/i.test(name) && passesIn(value).length > 0,
    );
    let token = ready?.url === withoutFragment(request.url) ? ready.token : undefined;
    const isRenewal = token === undefined && sendsPass;
    if (isRenewal) token = await site.pass.renewal(url.host);
    if (token === undefined) return unchanged;

    const others = headers.filter((header) => !isTokenHeader(header)).flatMap(withoutPass);
    const isTaken = others.some((header) => /^authorization$/i.test(header.name));
    const [name, value] = tokenHeader(token, isTaken);
    tracked.carried = { token, value, isRenewal };
    tracked.tokensSent += 1;
    return { requestHeaders: [...others, { name, value }] };
  }

  async headersReceived(request: Receiving): Promise<Decision> {
    const name = scopeOf(request);
    if (name === undefined) return {};
    const response = readResponse(request.statusCode, request.responseHeaders);
    this.#noteTabState(request, name, response);

    const hasGate = response.challenge !== undefined || response.grant !== undefined;
    const site = hasGate ? await this.#sites.allowed(name) : this.#sites.active(name);
    if (site === undefined) return {};
    const { origin, host } = new URL(request.url);
    const isPage = request.type === 'main_frame';
    // A page from the cache may name keys that are long gone.
    const challenge = request.fromCache ? undefined : response.challenge;
    if (isPage || response.refused) site.watchKeys(origin, challenge, isPage);
    if (response.refused) return this.#retry(request, site, response);

    if (response.grant && !request.fromCache)
      void site.membership.offer(origin, response.grant, challenge);

    const tracked = this.#tracked.get(request.requestId);
    if (tracked?.carried && response.leftTokenUnspent) {
      await site.takeBack(tracked.carried.token);
    } else if (tracked?.carried) {
      // A page's lost pass is noticed at the next page. Subresources would each go on paying.
      if (!isPage && tracked.retries > 0 && response.passSeconds === undefined)
        site.fail({ code: 'pass-lost' });
      site.pass.note(host, response.passSeconds ?? 0);
      this.#tabs.amend(request.tabId, name, { state: response.challenge ? 'calm' : 'inside' });
      void site.stocking.fill(origin);
    } else if (isPage) {
      if (request.statusCode === 200) site.succeed();
      if (challenge) void site.stocking.fill(origin, challenge);
    }
    return {};
  }

  /** Firefox has stored the response's cookies, so those who wait for the pass can go. */
  hopEnded({ requestId }: { requestId: string }): void {
    const tracked = this.#tracked.get(requestId);
    if (tracked?.ready === undefined) tracked?.purchase?.end();
  }

  finished({ requestId }: { requestId: string }): void {
    const tracked = this.#tracked.get(requestId);
    // It was cancelled while we held it, as by an impatient reload.
    tracked?.ready?.giveBack();
    tracked?.purchase?.end();
    this.#tracked.delete(requestId);
  }

  #noteTabState({ type, tabId, url }: Receiving, site: string, response: GateResponse): void {
    if (type !== 'main_frame') {
      const pageWasRefused = this.#tabs.get(tabId)?.state === 'page-refused';
      if (response.refused && !pageWasRefused)
        this.#tabs.amend(tabId, site, { state: 'request-refused', challenge: undefined });
      return;
    }
    const before = this.#tabs.get(tabId);
    const hasPass = this.#sites.active(site)?.record.pass !== undefined;
    const initial = hasPass ? 'inside' : 'no-gate';
    const state = tabStateAfter(response, before?.site === site ? before.state : initial);
    const challenge = state === 'calm' ? response.challenge : undefined;
    this.#tabs.set(tabId, { site, origin: new URL(url).origin, state, challenge });
  }

  async #retry(request: Receiving, site: Site, response: GateResponse): Promise<Decision> {
    const tracked = this.#track(request.requestId, site);
    const isPage = request.type === 'main_frame';
    const { origin, host } = new URL(request.url);
    const passWasDue = site.pass.wasJustBought(host) && tracked.sentAfter === site.purchases.count;
    // A renewal uses the last challenge's keys, which may have been rotated out since.
    if (tracked.carried && !tracked.carried.isRenewal) site.fail({ code: 'token-refused' });
    else if (isPage && passWasDue && !response.passRanOut) site.fail({ code: 'pass-lost' });

    if (site.isStopped || tracked.retries >= MAX_RETRIES || tracked.tokensSent >= MAX_TOKENS)
      return {};
    tracked.retries += 1;

    // Tabs and requests that are refused together share one token: one buys a pass, the rest wait.
    if (!tracked.purchase?.isOpen) {
      const forPass = site.purchases.since(tracked.sentAfter);
      tracked.wait = forPass && { forPass, sliceMs: FIRST_SLICE_MS };
      if (tracked.wait) return { redirectUrl: request.url };
      if (isForeignLink(request, tracked.fetchSite) && !site.admitsLink()) return {};
      tracked.purchase = site.purchases.begin();
    }
    const { challenge = '' } = response;
    const token = await site.answer(origin, challenge);
    if (token === undefined) {
      tracked.purchase.end();
      return {};
    }
    tracked.purchase.tokenSent();
    const giveBack = (): void => site.giveBack(token, challenge);
    tracked.ready = { url: withoutFragment(request.url), token, giveBack };
    return { redirectUrl: request.url };
  }

  #track(requestId: string, site: Site): TrackedRequest {
    let tracked = this.#tracked.get(requestId);
    if (tracked === undefined) {
      const [oldest] = this.#tracked.keys();
      if (oldest && this.#tracked.size >= MAX_TRACKED) this.finished({ requestId: oldest });
      tracked = { sentAfter: site.purchases.count, retries: 0, tokensSent: 0 };
      this.#tracked.set(requestId, tracked);
    }
    return tracked;
  }
}

/** The gate's own routes are left to the page that asks them. */
function scopeOf(request: Sending | Receiving): string | undefined {
  const site = siteInScope(request);
  return site && new URL(request.url).pathname.startsWith(GATE_PREFIX) ? undefined : site;
}

function tabStateAfter({ refused, challenge }: GateResponse, before: TabState): TabState {
  if (refused) return 'page-refused';
  if (challenge !== undefined) return 'calm';
  return before === 'calm' || before === 'no-gate' ? before : 'inside';
}

function isTokenHeader({ name, value = '' }: Header): boolean {
  const lower = name.toLowerCase();
  return lower === HEADERS.token || (lower === 'authorization' && isTokenAuthorization(value));
}

function withoutPass(header: Header): Header[] {
  if (!/^cookie$/i.test(header.name)) return [header];
  const value = withoutGateCookies(header.value ?? '');
  return value === '' ? [] : [{ name: header.name, value }];
}

function withoutFragment(url: string): string {
  return url.replace(/#.*/s, '');
}
