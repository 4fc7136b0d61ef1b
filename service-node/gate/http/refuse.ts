/** Sends a refusal in the form that its reader can use: a page, a 401 or a 503. */

import type { OutgoingHttpHeaders } from 'node:http';
import { HEADERS } from '../../../sdk-ts/wire/names.js';
import type { Stopwatch } from '../../common/clock.js';
import { circuitOf } from '../../common/http/circuits.js';
import { answerInTurn } from '../../common/http/turns.js';
import type { Log } from '../../common/log.js';
import type { Policy } from '../policy/policy.js';
import type { Refusal, RefusalCode } from '../refusal.js';
import type { Settings } from '../settings/schema.js';
import { adviceFor } from './advice.js';
import type { Challenges } from './challenges.js';
import { misdirect, respond } from './respond.js';
import type { ShowPage } from './show-page.js';
import { audienceOf, type Visit } from './visit.js';

const RETRY_AFTER_SECONDS = '30';

export type Refuse = (visit: Visit, refusal: Refusal, headers?: OutgoingHttpHeaders) => void;

interface RefuseDeps {
  challenges: Challenges;
  policy: Policy;
  settings: Pick<Settings, 'site'>;
  showPage: ShowPage;
  refusals: Map<RefusalCode, number>;
  stopwatch: Stopwatch;
  log: Log;
}

export function createRefuse(deps: RefuseDeps): Refuse {
  const { showPage, challenges, refusals, stopwatch, policy, settings, log } = deps;
  const refuse: Refuse = (visit, refusal, extraHeaders) => {
    const { request, response, site } = visit;
    refusals.set(refusal.code, (refusals.get(refusal.code) ?? 0) + 1);
    const headers: OutgoingHttpHeaders = {};
    headers[HEADERS.refusal] = refusal.code;
    if (refusal.status === 401) headers[HEADERS.need] = policy.tokensForNewPass(request.url ?? '');
    Object.assign(headers, extraHeaders);
    const challenge = site !== '' && challenges.headerFor(site);
    if (challenge) headers['www-authenticate'] = challenge;

    const circuit = circuitOf(request.socket);
    const isTooOften = circuit.countAnswer(stopwatch()) || (refusal.isStale && circuit.strike());
    if (refusal.isForgery || isTooOften) {
      headers.connection = 'close';
      circuit.close(response);
    }
    if (refusal.status === 401 && circuit.introduction) circuit.isRetired = true;

    const audience = audienceOf(request);
    // git and feed readers answer a 401 by asking their user for a password.
    const status = refusal.status === 401 && audience === 'other' ? 503 : refusal.status;
    if (status === 503 || status === 429) headers['retry-after'] = RETRY_AFTER_SECONDS;
    if (audience === 'navigation' && showPage(visit, refusal, headers)) return;
    headers['content-type'] = 'text/plain; charset=utf-8';
    const advice = adviceFor(visit, refusal);
    const text = advice === undefined ? refusal.text : `${refusal.text} ${advice}`;
    // Many applications show their user only the status line of a request that failed.
    if (advice && audience === 'script') response.statusMessage = text;
    respond(visit, status, headers, `${text}\n`);
  };
  return (visit, refusal, headers) => {
    if (visit.site !== (settings.site ?? visit.site)) return misdirect(visit.response, log);
    if (refusal.isForgery) return refuse(visit, refusal, headers);
    // An honest client acts on its first refusal, but gains nothing by hearing sooner that the site is busy.
    const prompt = refusal.code === 'site-busy' ? 0 : 1;
    answerInTurn(visit.request.socket, prompt, () => {
      // Middleware shares the response with an app, whose own time limit may have answered it.
      if (!visit.response.headersSent) refuse(visit, refusal, headers);
    });
  };
}
