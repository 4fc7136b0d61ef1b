/** Gets the pass by work. Tabs take turns, and all but the first find that it is there already. */

import { insist } from '../../../../sdk-ts/client/insist.js';
import { needIn, PassRoute } from '../../../../sdk-ts/client/pass-route.js';
import { MAX_PASS_SECONDS, workIntoPass } from '../../../../sdk-ts/client/pass-work.js';
import type { Reply } from '../../../../sdk-ts/net/transport.js';
import { hasBeenHere, need, quoted, reason } from './page.js';
import { show, showProgress } from './view.js';

/** `keep.js` takes the same one. */
const LOCK = 'postern-pass';
/** The tab that has the lock may be frozen, or on a dead circuit. */
const LOCK_WAIT_MS = 20_000;

const transport = {
  followsRedirects: true,
  send: (url: URL, init: RequestInit) => fetch(url, init),
};
const route = new PassRoute(transport, new URL(location.href));
/** The page has said what is needed, so asking would only cost a round trip. */
let isNewcomer = reason === 'token-needed' && !hasBeenHere();

/** Asks how the pass stands for this page. That also removes one that is dead. */
export function checkPass(): Promise<Reply> {
  isNewcomer = false;
  const onRetry = (): void => show('line.silent');
  return insist(route.page, (signal) => route.check(signal), { onRetry });
}

function tokensLacking(reply: Reply): number {
  return needIn(reply) ?? (reply.status === 204 ? 0 : 1);
}

/** `atLeast` tokens' worth is paid even into a pass that has enough. */
export function workForPass(atLeast: number): Promise<void> {
  return inTurn(async () => {
    const lacking = isNewcomer ? need : tokensLacking(await checkPass());
    isNewcomer = false;
    await workIntoPass(route, lacking, {
      maxSeconds: MAX_PASS_SECONDS,
      atLeast,
      quoted,
      onProgress: showProgress,
      onRetry: () => show('line.silent', 'script.work-kept'),
    });
  });
}

async function inTurn(run: () => Promise<void>): Promise<void> {
  const { locks } = navigator;
  if (!locks) return run();
  const ifHeld = (lock: Lock | null): Promise<true> | null => lock && run().then(() => true);
  if (await locks.request(LOCK, { ifAvailable: true }, ifHeld)) return;
  isNewcomer = false;
  show('script.other-tab');
  // Only a tab in view goes ahead, or twenty tabs would share the processor for one pass.
  do {
    const signal = AbortSignal.timeout(LOCK_WAIT_MS);
    const isDone = await locks.request(LOCK, { signal }, ifHeld).catch((error: unknown) => {
      if (error !== signal.reason) throw error;
    });
    if (isDone) return;
  } while (document.hidden);
  return run();
}
