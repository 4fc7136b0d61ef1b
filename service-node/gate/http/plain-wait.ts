/** How a text browser waits: each load of the refused page asks the line, and so does a link on it. */

import type { OutgoingHttpHeaders } from 'node:http';
import { queryOf } from '../../common/http/request.js';
import { type Occasion, occasionIn, queryFor } from '../pages/occasion.js';
import type { Pages } from '../pages/pages.js';
import { plainEnding } from '../pages/plain-page.js';
import { ASK_SECONDS, PLAIN_WAIT_ROUTE, type WaitStatus } from '../waiting/names.js';
import type { WaitingRoom } from '../waiting/waiting-room.js';
import { isTextBrowser } from './page-loads.js';
import { respondWith } from './respond.js';
import type { Visit } from './visit.js';

const MAX_TARGET_LENGTH = 2000;
const MAX_TURN = 1e6;
const TARGET = /^\/[!-~]*$/;

export class PlainWait {
  readonly #pages: Pages;
  readonly #room: WaitingRoom;

  constructor(pages: Pages, room: WaitingRoom) {
    this.#pages = pages;
    this.#room = room;
  }

  /** In the place of the challenge page. */
  async challenge(visit: Visit, occasion: Occasion, headers: OutgoingHttpHeaders): Promise<void> {
    const { url = '/', headers: sent } = visit.request;
    const { cookies, ...wait } = await this.#room.askFromPage(visit);
    headers['set-cookie'] = cookies;
    const isPage = occasion.kind === 'page';
    if (isPage) headers.refresh = String(visit.newPass ? 1 : ASK_SECONDS);
    const link = isPage
      ? nextLink(occasion, url.length > MAX_TARGET_LENGTH ? '/' : url)
      : undefined;
    // With a 401, Lynx shows no body and Links keeps no cookie.
    const status = /^(Lynx|Links)\b/.test(sent['user-agent'] ?? '') ? 503 : 401;
    this.#send(visit, status, headers, { occasion, wait, link });
  }

  /** Follows the link. False if it is not one of ours. */
  async follow(visit: Visit): Promise<boolean> {
    const query = queryOf(visit.request);
    const [occasion, target] = [occasionIn(query), query.get('to') ?? ''];
    const isTarget = TARGET.test(target) && target.length <= MAX_TARGET_LENGTH;
    // In another browser, this would turn a link from elsewhere into one from this site.
    if (!occasion || !isTarget || !isTextBrowser(visit.request.headers)) return false;
    const { cookies, ...wait } = await this.#room.askFromPage(visit, true);
    const isReady = wait.state === 'ready';
    const turn = (Number.parseInt(query.get('turn') ?? '', 10) || 0) % MAX_TURN;
    const link = isReady ? linkBack(visit, target) : nextLink(occasion, target, turn + 1);
    this.#send(visit, 200, { 'set-cookie': cookies }, { occasion, wait, link });
    return true;
  }

  #send(visit: Visit, status: number, headers: OutgoingHttpHeaders, shown: Shown): void {
    const { occasion, wait, link } = shown;
    const language = this.#pages.languageFor(visit.request);
    const ending = plainEnding({ occasion, language, site: this.#pages.site }, wait, link);
    // Lynx keeps a page that says only `no-store`.
    headers.pragma = 'no-cache';
    respondWith(visit, status, this.#pages.plain(occasion, language, wait), headers, ending);
  }
}

interface Shown {
  occasion: Occasion;
  wait: WaitStatus;
  link: string | undefined;
}

/** Lynx and Links do not ask again for a page that they have, so each link is a new one. */
function nextLink(occasion: Occasion, target: string, turn = 0): string {
  return `${PLAIN_WAIT_ROUTE}?${queryFor(occasion)}&turn=${turn}&to=${encodeURIComponent(target)}`;
}

function linkBack({ request }: Visit, target: string): string {
  // Two slashes would begin another site's address, and some browsers take a backslash for one.
  const path = target.replace(/^(?=\/[/\\])/, '/.');
  // Whatever it is told, Links shows the refusal again unless the address differs.
  if (!request.headers['user-agent']?.startsWith('Links')) return path;
  return path + (path.includes('?') ? '&' : '?');
}
