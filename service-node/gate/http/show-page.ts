/** Chooses the page that a person sees for a refusal, and sends it. */

import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { HEADERS } from '../../../sdk-ts/wire/names.js';
import { pathOf } from '../../common/http/request.js';
import type { WorkVerifier } from '../issuer/work-verifier.js';
import { offerOf } from '../pages/challenge-page.js';
import type { Occasion, PageKind, Trouble } from '../pages/occasion.js';
import type { Pages } from '../pages/pages.js';
import type { Resource } from '../pages/resource.js';
import type { Policy } from '../policy/policy.js';
import type { Refusal, RefusalCode } from '../refusal.js';
import type { SiteClocks } from '../site-clocks.js';
import { hasMark, mayRefresh } from '../waiting/cookies.js';
import { ASK_SECONDS, WAIT_ROUTE } from '../waiting/names.js';
import type { WaitingRoom } from '../waiting/waiting-room.js';
import { formSourceOf, mayBeForeignLink } from './origins.js';
import { isTextBrowser } from './page-loads.js';
import type { PlainWait } from './plain-wait.js';
import { respondWith } from './respond.js';
import type { Visit } from './visit.js';

interface ShowPageDeps {
  pages: Pages;
  policy: Pick<Policy, 'isEngaged' | 'market'>;
  clocks: SiteClocks;
  waitingRoom: WaitingRoom;
  plainWait: PlainWait;
  workVerifier: Pick<WorkVerifier, 'quote'>;
  fail(visit: Visit, error: unknown): void;
}

/** Returns false if no page fits the refusal. */
export type ShowPage = (visit: Visit, refusal: Refusal, headers: OutgoingHttpHeaders) => boolean;

const TROUBLES: Partial<Record<RefusalCode, Trouble>> = {
  'site-down': 'down',
  'site-slow': 'slow',
  'site-busy': 'full',
  'pass-busy': 'full',
  'gate-busy': 'full',
  'gate-full': 'full',
  'store-failed': 'failed',
  'gate-failed': 'failed',
};
/** A site that is slow or full is helped by fewer requests. */
const RETRY_SECONDS: Record<Trouble, number> = { down: 10, failed: 10, slow: 30, full: 30 };
/** A page in a sandbox cannot keep a choice of language, so it must last long enough to read. */
const READING_SECONDS = 20;
/** A page that refreshes can be lost on the way, so it does so only when the wait should be over. */
const REFRESH_SECONDS = [12, 20, 30];

export function createShowPage(deps: ShowPageDeps): ShowPage {
  const { pages, policy, waitingRoom, plainWait, workVerifier, clocks, fail } = deps;
  let last = { terms: '', offer: '' };

  function challenge(visit: Visit, refusal: Refusal, headers: OutgoingHttpHeaders): void {
    const { request, site } = visit;
    const kind = isForm(request) ? formSourceOf(request) : 'page';
    const nextStep = kind !== 'page' ? 'resend' : mayRefresh(request) ? 'refresh' : 'reload';
    const occasion: Occasion = { cause: policy.isEngaged ? 'flood' : 'rule', kind, nextStep };
    if (isTextBrowser(request.headers)) {
      plainWait.challenge(visit, occasion, headers).catch((error: unknown) => fail(visit, error));
      return;
    }
    const page = pages.page({
      occasion,
      language: pages.languageFor(request),
      refresh: nextStep === 'refresh' ? refreshFor(request) : undefined,
      isChromium: nextStep === 'refresh' && isChromium(request),
      mayBeForeign: kind === 'page' && mayBeForeignLink(request),
    });
    const need = Number(headers[HEADERS.need]);
    respondWith(visit, 401, page, headers, offerFor(site, need, refusal.code));
  }

  /** A flood asks for the same one thousands of times a second. */
  function offerFor(site: string, need: number, code: RefusalCode): string {
    const terms = `${site} ${clocks(site).now()} ${policy.market.faceValue} ${need} ${code}`;
    if (terms !== last.terms) {
      last = { terms, offer: offerOf(workVerifier.quote(site, true), need, code) };
    }
    return last.offer;
  }

  /** One who has waited already is likely to be nearer the front. */
  function refreshFor(request: IncomingMessage): number | undefined {
    const expected = (waitingRoom.newcomerSeconds ?? 0) / (hasMark(request) ? 3 : 1);
    return REFRESH_SECONDS.find((seconds) => seconds >= expected) ?? REFRESH_SECONDS.at(-1);
  }

  function trouble(visit: Visit, refusal: Refusal, cause: Trouble): Resource {
    const { request } = visit;
    const language = pages.languageFor(request);
    if (isForm(request)) {
      const kind: PageKind = refusal.mayHaveArrived ? 'sent-form' : 'form';
      return pages.page({ occasion: { cause, kind, nextStep: 'resend' }, language });
    }
    const mayBeForeign = mayBeForeignLink(request);
    return pages.page({
      occasion: { cause, kind: 'page', nextStep: 'refresh' },
      language,
      refresh: Math.max(RETRY_SECONDS[cause], mayBeForeign ? READING_SECONDS : 0),
      isChromium: isChromium(request),
      mayBeForeign,
    });
  }

  return (visit, refusal, headers) => {
    const { request } = visit;
    const cause = TROUBLES[refusal.code];
    if (refusal.status === 401) {
      challenge(visit, refusal, headers);
    } else if (cause === undefined) {
      return false;
    } else if (pathOf(request.url ?? '') === WAIT_ROUTE) {
      headers.refresh = String(2 * ASK_SECONDS);
      const frame = pages.frame(pages.languageFor(request), undefined, 'refresh');
      respondWith(visit, refusal.status, frame, headers);
    } else {
      respondWith(visit, refusal.status, trouble(visit, refusal, cause), headers);
    }
    return true;
  };
}

function isForm({ method }: IncomingMessage): boolean {
  return method !== 'GET' && method !== 'HEAD';
}

function isChromium({ headers }: IncomingMessage): boolean {
  return headers['user-agent']?.includes('Chrome/') ?? false;
}
