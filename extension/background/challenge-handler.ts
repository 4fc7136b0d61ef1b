/**
 * Answers challenges. A refused request is held while a token is found, and then redirected to its
 * own URL: the only kind of retry that keeps a form's body and needs no script in the page.
 */

import type { Purchase } from '../../sdk-ts/client/pass-purchases.js';
import { QUEUED_SIGN_MS } from '../../sdk-ts/client/token-sender.js';
import { resolvesWithin } from '../../sdk-ts/common/async.js';
import { GATE_PREFIX, HEADERS, NO_TOKEN } from '../../sdk-ts/wire/names.js';
import { passUntil } from '../passes.js';
import { causeOf, isWanted } from './cause.js';
import { type GateResponse, type Header, readResponse } from './gate-response.js';
import {
  lacksOwnPass,
  limitHop,
  limitResponse,
  noteOffered,
  noteSent,
  prepareRetry,
} from './identity.js';
import { withToken } from './paying-headers.js';
import type { RequestLog, RequestRecord } from './request-log.js';
import { onionSiteOf, siteInScope } from './scope.js';
import type { Answer, Site } from './site.js';
import type { SiteRegistry } from './site-registry.js';
import {
  noteLinkedPage,
  noteOtherResponse,
  notePageResponse,
  stateAfterPaying,
} from './tab-state.js';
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
  readonly #log: RequestLog;
  readonly #tracked = new Map<string, TrackedRequest>();

  constructor(sites: SiteRegistry, tabs: Tabs, log: RequestLog) {
    this.#sites = sites;
    this.#tabs = tabs;
    this.#log = log;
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
    const record = this.#recordHop(request);
    // The limit holds even if the site was forgotten while we held the request.
    const headers = this.#payingHeaders(request, record ? limitHop(record.identity, given) : given);
    if (record) {
      noteOffered(record.identity, headers);
      this.#log.set(requestId, record);
    }
    return isSame(headers, given) ? {} : { requestHeaders: headers };
  }

  sent({ requestId, requestHeaders = [] }: browser.webRequest._OnSendHeadersDetails): void {
    const record = this.#log.get(requestId);
    if (record === undefined) return;
    noteSent(record.identity, requestHeaders);
    this.#log.set(requestId, record);
  }

  /**
   * Firefox applies no listener's headers after one has redirected, not even that one's own. So this
   * has a listener of its own, ahead of `headersReceived`.
   */
  async limitCookies({ requestId, responseHeaders: given = [] }: Receiving): Promise<Decision> {
    const record = this.#log.get(requestId);
    if (record === undefined) return {};
    const headers = limitResponse(record.identity, given);
    if (record.identity.retry) this.#log.set(requestId, record);
    if (isSame(headers, given)) return {};
    const isOurs = record.identity.limit ?? (await this.#sites.allowed(record.site));
    return isOurs ? { responseHeaders: headers } : {};
  }

  async headersReceived(request: Receiving): Promise<Decision> {
    const name = scopeOf(request);
    const record = this.#log.get(request.requestId);
    const isPage = request.type === 'main_frame';
    const isLinked = record === undefined || followsLink(record);
    if (name === undefined && isPage && isLinked) {
      noteLinkedPage(this.#tabs, request);
      this.#sites.active(onionSiteOf(request.url) ?? '')?.notePage(true);
    }
    // On Android only the record shows that no foreign page frames the request.
    if (name === undefined || !(record || isPage)) return {};
    const response = readResponse(request.statusCode, request.responseHeaders);
    const seen = { name, site: this.#sites.active(name), response };
    if (isPage) notePageResponse(this.#tabs, request, seen, isLinked);
    else noteOtherResponse(this.#tabs, request, seen);

    const hasGate = response.challenge !== undefined || response.grant !== undefined;
    const site = hasGate ? await this.#sites.allowed(name) : seen.site;
    if (site === undefined) return {};
    const { origin, host } = new URL(request.url);
    if (isPage) site.notePage(isLinked);
    // A page from the cache may name keys that are long gone.
    const challenge = request.fromCache ? undefined : response.challenge;
    if (isPage || response.refused) site.watchKeys(origin, challenge, isPage);
    if (response.refused) return record ? this.#retry(request, record, site, response) : {};

    if (response.grant && !request.fromCache)
      void site.membership.offer(origin, response.grant, challenge);

    const tracked = this.#tracked.get(request.requestId);
    const carried = tracked?.carried;
    if (carried && response.leftTokenUnspent) {
      if (carried.answer.prepaid && challenge) site.giveBack(carried.answer, challenge);
      else await site.takeBack(carried.answer.token);
    } else if (carried) {
      // A page's lost pass is noticed at the next page. Subresources would each go on paying.
      if (!isPage && !response.setsPass) site.fail({ code: 'pass-lost' }, isLinked);
      const boughtAt = isLinked || record?.identity.isAnonymous ? undefined : Date.now();
      site.update({ pass: { host, boughtAt }, queued: undefined });
      this.#tabs.amend(request.tabId, name, { state: stateAfterPaying(response, isPage) });
      void site.stocking.fill(origin, undefined, isLinked);
    } else if (isPage) {
      if (request.statusCode === 200) site.succeed();
      if (challenge) void site.stocking.fill(origin, challenge, isLinked);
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
  hopEnded({ requestId, redirectUrl }: { requestId: string; redirectUrl?: string }): void {
    const tracked = this.#tracked.get(requestId);
    if (tracked?.ready === undefined) tracked?.purchase?.end();
    // We hear no more of a request that leaves the onion sites.
    if (redirectUrl && !onionSiteOf(redirectUrl)) this.#log.delete(requestId);
  }

  finished({ requestId }: { requestId: string }): void {
    this.#untrack(requestId);
    this.#log.delete(requestId);
  }

  #recordHop(request: Sending): RequestRecord | undefined {
    const site = siteInScope(request);
    const earlier = this.#log.get(request.requestId);
    if (site === undefined) return void this.#log.delete(request.requestId);
    if (earlier?.site === site) return earlier;
    const tab = this.#tabs.get(request.tabId);
    const cause = causeOf(request, tab?.site === site ? tab : undefined, earlier !== undefined);
    return { site, cause, identity: {} };
  }

  /** Adds the token that is ready for this hop, or asks to be challenged. */
  #payingHeaders(request: Sending, given: Header[]): Header[] {
    const { requestId } = request;
    // Firefox may copy a header to the next hop of a redirect. A token is for one hop only.
    const { carried, ready, hasAsked } = this.#tracked.get(requestId) ?? {};
    const headers = given.filter(({ name, value }) =>
      carried ? value !== carried.value : !(hasAsked && name.toLowerCase() === HEADERS.token),
    );

    const site = this.#sites.active(scopeOf(request) ?? '');
    if (site === undefined) {
      this.#untrack(requestId);
      return headers;
    }
    const tracked = this.#track(requestId, site);
    tracked.sentAfter = site.purchases.count;
    tracked.ready = tracked.carried = undefined;

    const answer = ready?.url === withoutFragment(request.url) ? ready.answer : undefined;
    tracked.hasAsked =
      answer === undefined &&
      wouldQueue(request, site) &&
      !headers.some(({ name }) => name.toLowerCase() === HEADERS.token);
    if (tracked.hasAsked) return [...headers, { name: HEADERS.token, value: NO_TOKEN }];
    if (answer === undefined) return headers;

    const { requestHeaders, value } = withToken(headers, answer.token, answer.prepaid?.slot.pass);
    tracked.carried = { answer, value };
    tracked.tokensSent += 1;
    return requestHeaders;
  }

  async #retry(
    request: Receiving,
    record: RequestRecord,
    site: Site,
    response: GateResponse,
  ): Promise<Decision> {
    if (!prepareRetry(record.identity)) return {};
    this.#log.set(request.requestId, record);
    const { hasAsked } = this.#track(request.requestId, site);
    if (await this.#findWayIn(request, record, site, response)) return { redirectUrl: request.url };
    // The refusal stands, unless we asked for it: that request goes back to the queue.
    if (!hasAsked) {
      record.identity.retry = undefined;
      return {};
    }
    site.update({ queued: undefined });
    return { redirectUrl: request.url };
  }

  /** Whether the request is worth sending again: with a token, or with a pass that is on its way. */
  async #findWayIn(
    request: Receiving,
    record: RequestRecord,
    site: Site,
    response: GateResponse,
  ): Promise<boolean> {
    const tracked = this.#track(request.requestId, site);
    const isPage = request.type === 'main_frame';
    const isUnasked = isPage && !(await isWanted(record.cause, request.tabId, request.url));
    const isPassWithheld = await wentWithoutPass(record);
    // It may have been cancelled meanwhile.
    if (this.#tracked.get(request.requestId) !== tracked) return false;

    const isLinked = followsLink(record);
    const url = new URL(request.url);
    const { host, boughtAt = 0 } = site.record.pass ?? {};
    const isNew = host === url.host && Date.now() - boughtAt < PASS_SHOULD_LAST_MS;
    const passWasDue = isNew && tracked.sentAfter === site.purchases.count;
    // A load that went without its cookies, or that another site aimed, proves nothing about the pass.
    const testsPass = isPage && !isLinked && !record.identity.isAnonymous;
    if (tracked.carried) site.fail({ code: 'token-refused' }, isLinked);
    else if (testsPass && passWasDue && !response.passRanOut) site.fail({ code: 'pass-lost' });

    if (site.isStopped || tracked.retries >= MAX_RETRIES) return false;
    tracked.retries += 1;
    if (!tracked.carried && lacksOwnPass(record.identity)) return true;
    if (tracked.tokensSent >= MAX_TOKENS) return false;
    // The browser has a pass, and sends it after one click. A token would buy nothing more.
    if (isPassWithheld) {
      if (isPage) this.#tabs.amend(request.tabId, site.name, { isPassWithheld });
      return false;
    }

    // Tabs and requests that are refused together share one token: one buys a pass, the rest wait.
    if (!tracked.purchase?.isOpen) {
      const forPass = site.purchases.since(tracked.sentAfter);
      tracked.wait = forPass && { forPass, sliceMs: FIRST_SLICE_MS };
      if (tracked.wait) return true;
      if (isLinked && !site.admitsLink(isUnasked)) return false;
      tracked.purchase = site.purchases.begin();
    }
    const { challenge = '' } = response;
    const answer = await site.answer(url, challenge, response.need, isLinked);
    if (answer === undefined) {
      tracked.purchase.end();
      return false;
    }
    tracked.purchase.tokenSent();
    const giveBack = (): void => site.giveBack(answer, challenge);
    tracked.ready = { url: withoutFragment(request.url), answer, giveBack };
    return true;
  }

  #untrack(requestId: string): void {
    const tracked = this.#tracked.get(requestId);
    // It was cancelled while we held it, as by an impatient reload.
    tracked?.ready?.giveBack();
    tracked?.purchase?.end();
    this.#tracked.delete(requestId);
  }

  #track(requestId: string, site: Site): TrackedRequest {
    let tracked = this.#tracked.get(requestId);
    if (tracked === undefined) {
      const [oldest] = this.#tracked.keys();
      if (oldest && this.#tracked.size >= MAX_TRACKED) this.#untrack(oldest);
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

/** NoScript makes a request anonymous only while another site has a hold on its tab. */
function followsLink({ cause: { by }, identity }: RequestRecord): boolean {
  return by === 'link' || (by === 'visitor' && identity.isAnonymous === true);
}

/** The cookie outlasts its pass by hours, so it alone does not show that there is one. */
async function wentWithoutPass(record: RequestRecord): Promise<boolean> {
  const { isAnonymous, browserPass } = record.identity;
  if (!followsLink(record) || !isAnonymous || browserPass !== 'other') return false;
  return (await passUntil(record.site)) !== undefined;
}

function isSame(headers: Header[], given: Header[]): boolean {
  return headers.length === given.length && headers.every((header, at) => header === given[at]);
}

function withoutFragment(url: string): string {
  return url.replace(/#.*/s, '');
}
