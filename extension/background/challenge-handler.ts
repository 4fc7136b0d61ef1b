/**
 * Answers challenges. A refused request is held while a token is found, and then redirected to its
 * own URL: the only kind of retry that keeps a form's body and needs no script in the page.
 */

import type { Purchase } from '../../sdk-ts/client/pass-purchases.js';
import { QUEUED_SIGN_MS } from '../../sdk-ts/client/token-sender.js';
import { resolvesWithin } from '../../sdk-ts/common/async.js';
import { GATE_PREFIX, HEADERS, NO_TOKEN } from '../../sdk-ts/wire/names.js';
import type { TabState } from '../messages.js';
import { type GateResponse, readResponse } from './gate-response.js';
import { withToken } from './paying-headers.js';
import { isForeignLink, siteInScope } from './scope.js';
import type { Answer, Site } from './site.js';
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
  ready?: { url: string; answer: Answer; giveBack(): void } | undefined;
  /** What the latest hop carried, and the value of its token's header. */
  carried?: { answer: Answer; value: string } | undefined;
  /** The latest hop asked to be challenged, and would otherwise have queued. */
  hasAsked?: boolean;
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
const PASS_SHOULD_LAST_MS = 30_000;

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

  beforeSend(request: Sending): Decision {
    const { requestId, requestHeaders: given = [] } = request;
    // Firefox may copy a header to the next hop of a redirect. A token is for one hop only.
    const { carried, ready, hasAsked } = this.#tracked.get(requestId) ?? {};
    const headers = given.filter(({ name, value }) =>
      carried ? value !== carried.value : !(hasAsked && name.toLowerCase() === HEADERS.token),
    );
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

    const answer = ready?.url === withoutFragment(request.url) ? ready.answer : undefined;
    tracked.hasAsked =
      answer === undefined &&
      wouldQueue(request, site) &&
      !headers.some(({ name }) => name.toLowerCase() === HEADERS.token);
    if (tracked.hasAsked)
      return { requestHeaders: [...headers, { name: HEADERS.token, value: NO_TOKEN }] };
    if (answer === undefined) return unchanged;

    const { requestHeaders, value } = withToken(headers, answer.token, answer.prepaid?.slot.pass);
    tracked.carried = { answer, value };
    tracked.tokensSent += 1;
    return { requestHeaders };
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
    const carried = tracked?.carried;
    if (carried && response.leftTokenUnspent) {
      if (carried.answer.prepaid && challenge) site.giveBack(carried.answer, challenge);
      else await site.takeBack(carried.answer.token);
    } else if (carried) {
      // A page's lost pass is noticed at the next page. Subresources would each go on paying.
      if (!isPage && !response.setsPass) site.fail({ code: 'pass-lost' });
      site.update({ pass: { host, boughtAt: Date.now() }, queued: undefined });
      const isCalm = response.challenge !== undefined && !response.hasQueued;
      this.#tabs.amend(request.tabId, name, { state: isCalm ? 'calm' : 'inside' });
      void site.stocking.fill(origin);
    } else if (isPage) {
      if (request.statusCode === 200) site.succeed();
      if (challenge) void site.stocking.fill(origin, challenge);
    } else if (response.hasQueued && !request.fromCache) {
      // One that left before the last purchase says nothing about the new pass.
      if (tracked?.sentAfter === site.purchases.count)
        site.update({ queued: { host, at: Date.now() } });
    } else if (tracked?.hasAsked && !request.fromCache) {
      site.update({ queued: undefined });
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

  #noteTabState(request: Receiving, site: string, response: GateResponse): void {
    const { type, tabId, url, fromCache } = request;
    if (type !== 'main_frame') {
      const pageWasRefused = this.#tabs.get(tabId)?.state === 'page-refused';
      const wantsConsent = response.hasQueued && !fromCache && !this.#sites.active(site);
      if ((response.refused || wantsConsent) && !pageWasRefused)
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
    const url = new URL(request.url);
    const { pass } = site.record;
    const isNew = pass?.host === url.host && Date.now() - pass.boughtAt < PASS_SHOULD_LAST_MS;
    const passWasDue = isNew && tracked.sentAfter === site.purchases.count;
    if (tracked.carried) site.fail({ code: 'token-refused' });
    else if (isPage && passWasDue && !response.passRanOut) site.fail({ code: 'pass-lost' });

    if (site.isStopped || tracked.retries >= MAX_RETRIES || tracked.tokensSent >= MAX_TOKENS)
      return giveUp(request, tracked, site);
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
    const answer = await site.answer(url, challenge, response.need);
    if (answer === undefined) {
      tracked.purchase.end();
      return giveUp(request, tracked, site);
    }
    tracked.purchase.tokenSent();
    const giveBack = (): void => site.giveBack(answer, challenge);
    tracked.ready = { url: withoutFragment(request.url), answer, giveBack };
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

/**
 * Whether the gate has lately said that a page's requests wait for want of tokens. Only then do we
 * ask to be challenged, since on a calm day the header would tell us from other browsers.
 */
function wouldQueue({ type, url }: Sending, { record: { queued }, isStopped }: Site): boolean {
  // A page is challenged anyway, and a WebSocket cannot be sent again.
  if (type === 'main_frame' || type === 'websocket' || isStopped) return false;
  return queued?.host === new URL(url).host && Date.now() - queued.at < QUEUED_SIGN_MS;
}

/** Lets the refusal stand, unless we asked for it: that request goes back to the queue. */
function giveUp({ url }: Receiving, { hasAsked }: TrackedRequest, site: Site): Decision {
  if (!hasAsked) return {};
  site.update({ queued: undefined });
  return { redirectUrl: url };
}

function tabStateAfter(response: GateResponse, before: TabState): TabState {
  const { refused, hasQueued, challenge } = response;
  if (refused) return 'page-refused';
  if (hasQueued) return 'inside';
  if (challenge !== undefined) return 'calm';
  return before === 'calm' || before === 'no-gate' ? before : 'inside';
}

function withoutFragment(url: string): string {
  return url.replace(/#.*/s, '');
}
