/** Answers `keep.js`: whether a pass is asked for, and what to pay into it. It is never a refusal. */

import { noteServed } from '../../common/http/turns.js';
import type { Admission } from '../admission.js';
import type { Members } from '../members/members.js';
import { formatKeepStatus, KEEP_HEADER, type KeepStatus } from '../pages/keep-status.js';
import type { Pass } from '../pass.js';
import type { PassTable } from '../pass-table.js';
import type { Policy } from '../policy/policy.js';
import { MOST_FOR_PAGE } from '../policy/tariff.js';
import { Refusal } from '../refusal.js';
import type { Settings } from '../settings/schema.js';
import { respond } from './respond.js';
import type { Visit } from './visit.js';

export interface KeepRouteDeps {
  admission: Admission;
  policy: Policy;
  passes: PassTable;
  members: Pick<Members, 'passFor'>;
  settings: Pick<Settings, 'passSeconds' | 'passRequests'>;
}

/** A pass is topped up to the most of these, so that it lasts while the next payment is made. */
const RESERVE = { tokens: 0.5, requests: 10, pages: 2 };
const REQUESTS_PER_PAGE = 10;
const HONEST_GAP_MS = 5000;

export function keepRoute(deps: KeepRouteDeps): (visit: Visit) => Promise<void> {
  const { admission, policy, passes, members, settings } = deps;
  const welcomedAt = new WeakMap<Pass, number>();

  function statusOf(pass: Pass | undefined): KeepStatus {
    const { passSeconds: idle, passRequests } = settings;
    const reserve = Math.max(
      RESERVE.tokens,
      RESERVE.requests / passRequests,
      RESERVE.pages * policy.need('work', '/'),
    );
    const owed = (held: number): number =>
      Math.min(MOST_FOR_PAGE, Math.max(0, Math.ceil(reserve - held)));
    if (pass === undefined) return { state: 'none', pay: owed(0), requests: 0, idle };

    const { queueClass: state, balance, isIntroduced } = pass;
    const price = Math.max(1 / passRequests, policy.need(state, '/') / REQUESTS_PER_PAGE);
    const requests = Math.max(0, Math.round(balance.tokens / price));
    // Work is added only to a work pass with a cookie. It would replace any other.
    const isNew = state === 'waited' || (isIntroduced && owed(balance.tokens) > 0);
    return {
      state,
      pay: state === 'member' ? 0 : owed(isNew ? 0 : balance.tokens),
      requests,
      idle,
    };
  }

  function renew(visit: Visit, pass: Pass): void {
    passes.renew(visit, pass);
    passes.noteChange(pass);
    // Otherwise an idle page's questions would add up, and put its connection in line with the flood.
    const now = performance.now();
    if (now - (welcomedAt.get(pass) ?? -Infinity) < HONEST_GAP_MS) return;
    welcomedAt.set(pass, now);
    noteServed(visit.request.socket);
  }

  async function statusFor(visit: Visit): Promise<KeepStatus> {
    if (!policy.isEngaged) return { state: 'calm', pay: 0, requests: 0, idle: 0 };
    const held = await admission.heldPass(visit);
    const live = held instanceof Refusal || held.balance.isUsedUp ? undefined : held;
    if (live) renew(visit, live);
    // A standing pass fills by itself, so its holder is never set to work.
    return statusOf(visit.access ?? members.passFor(visit) ?? live);
  }

  return async (visit) => {
    respond(visit, 204, { [KEEP_HEADER]: formatKeepStatus(await statusFor(visit)) });
  };
}
