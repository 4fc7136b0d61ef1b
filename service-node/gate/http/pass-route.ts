/** The route that tells how a pass stands, and takes tokens and work for it. */

import { HEADERS } from '../../../sdk-ts/wire/names.js';
import { hasBody, headerOf, queryOf } from '../../common/http/request.js';
import { KEEP_PARAMETER } from '../pages/keep-status.js';
import type { Pass } from '../pass.js';
import { removePass } from '../pass-table.js';
import { Refusal } from '../refusal.js';
import { type KeepRouteDeps, keepRoute } from './keep-route.js';
import type { Refuse } from './refuse.js';
import { respond } from './respond.js';
import { tokenIn, type Visit } from './visit.js';

interface PassRouteDeps extends KeepRouteDeps {
  refuse: Refuse;
  /** Undefined if the request has been dealt with. */
  readPayment(visit: Visit): Promise<Uint8Array | undefined>;
}

type Handler = (visit: Visit) => Promise<void>;

export function passRoute(deps: PassRouteDeps): Record<'GET' | 'POST', Handler> {
  const { admission, policy, refuse, readPayment } = deps;
  const keep = keepRoute(deps);

  function report(visit: Visit, pass: Pass | Refusal, headers = {}): void {
    const target = queryOf(visit.request).get('for') ?? '/';
    if (pass instanceof Refusal) {
      const need = pass.status === 401 ? { [HEADERS.need]: policy.tokensForNewPass(target) } : {};
      refuse(visit, pass, { ...headers, ...need });
      return;
    }
    const lacking = policy.need(pass.queueClass, target) - pass.balance.tokens;
    respond(visit, 204, { [HEADERS.need]: Math.max(0, Math.ceil(lacking)) });
  }

  return {
    /** A page cannot remove a dead pass itself, and the browser would send it with the next payment. */
    async GET(visit) {
      if (queryOf(visit.request).has(KEEP_PARAMETER)) return keep(visit);
      const pass = await admission.livePass(visit);
      const isDead = pass instanceof Refusal && pass.code.startsWith('pass-');
      report(visit, pass, isDead ? { 'set-cookie': removePass(visit) } : {});
    },
    async POST(visit) {
      const { request } = visit;
      if (tokenIn(request) !== undefined || !hasBody(request)) {
        return report(visit, await admission.spendToken(visit));
      }
      const body = await readPayment(visit);
      if (body === undefined) return;
      report(visit, await admission.payWork(visit, headerOf(request, HEADERS.work), body));
    },
  };
}
