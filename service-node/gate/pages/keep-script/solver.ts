/** The part of `keep.js` that is loaded only when there is something to pay. */

import { PassRoute } from '../../../../sdk-ts/client/pass-route.js';
import { workIntoPass } from '../../../../sdk-ts/client/pass-work.js';
import { untilAborted } from '../../../../sdk-ts/common/async.js';
import { hasWebAssembly } from '../../../../sdk-ts/common/webassembly.js';
import { compileEquix } from '../../../../sdk-ts/equix/module.js';
import { hasCode } from '../../../../sdk-ts/errors.js';
import type { Reply } from '../../../../sdk-ts/net/transport.js';
import { askGate } from './ask.js';
import type { Outcome } from './background-work.js';
import { loadWorker } from './platform.js';

class BackgroundRoute extends PassRoute {
  /** It has turned out that no payment is wanted. */
  isNeedless = false;

  constructor() {
    const transport = { followsRedirects: true, send: fetch };
    super(transport, new URL(location.origin));
  }

  /** The gate may have let go during the work, or given a member's pass, which this would replace. */
  override async pay(...[payment, signal]: Parameters<PassRoute['pay']>): Promise<Reply> {
    const status = await untilAborted(askGate(), signal);
    this.isNeedless = status?.pay === 0;
    if (this.isNeedless) throw new Error('no payment is wanted');
    // Only now is a dead pass removed: until here it kept a place for the page's requests.
    if (status?.state === 'none') await this.check(signal);
    return super.pay(payment, signal);
  }
}

export async function fillPass(
  worker: string,
  signal: AbortSignal,
  maxSeconds: number,
): Promise<Outcome> {
  if (!hasWebAssembly()) return 'unable';
  // Another tab may have paid since this one asked.
  const loading = Promise.all([askGate(), loadWorker(worker), compileEquix()]);
  const [before] = await untilAborted(loading, signal);
  if (before === undefined) return 'failed';
  if (before.pay === 0) return 'done';
  const route = new BackgroundRoute();
  try {
    await workIntoPass(route, before.pay, { signal, maxSeconds, atLeast: before.pay });
  } catch (error) {
    if (route.isNeedless) return 'done';
    return hasCode(error, 'cannot-solve') ? 'unable' : 'failed';
  }
  // Then the browser has not kept the cookie.
  return (await untilAborted(askGate(), signal))?.state === 'none' ? 'failed' : 'done';
}
