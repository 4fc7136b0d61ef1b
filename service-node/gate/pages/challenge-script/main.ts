/** Runs in the challenge page: gets a pass by work or else by waiting, and reloads. */

import { platform } from '#platform';
import { needIn, PassRoute } from '../../../../sdk-ts/client/pass-route.js';
import { MAX_PASS_SECONDS, workIntoPass } from '../../../../sdk-ts/client/pass-work.js';
import { hasWebAssembly } from '../../../../sdk-ts/common/webassembly.js';
import { compileEquix } from '../../../../sdk-ts/equix/module.js';
import { type ErrorCode, messageOf, PosternError } from '../../../../sdk-ts/errors.js';
import { COOKIES_BLOCKED, wordsWhileWaiting } from '../shared.js';
import { noteReload, reloadsInVain } from './reloads.js';
import {
  type Action,
  askAgain,
  explainWaiting,
  isForm,
  reason,
  show,
  showLast,
  showProgress,
} from './view.js';
import { waitInLine } from './wait.js';

const MAX_RELOADS_IN_VAIN = 4;

const FAILURES: Partial<Record<ErrorCode, string>> = {
  network: 'The connection to the site was lost',
  'too-expensive': 'The puzzle is too hard at the moment',
  'cannot-solve': 'This browser cannot solve the puzzle',
};

const tryAgain = { label: 'Try again', run: enter };
let waiting: AbortController | undefined;
let inVain = 0;

function start(): void {
  if (!cookiesWork()) {
    showCookiesBlocked();
    return;
  }
  inVain = reloadsInVain();
  const ranOut = reason === 'pass-used-up' || reason === 'pass-expired';
  if (inVain > 0 && !ranOut) {
    // A second solve would only lead to a third.
    const cause =
      reason === 'token-needed'
        ? 'Your browser did not send it back. A setting or an add-on may be removing cookies.'
        : "The site no longer recognises it. That is the site's fault, not yours.";
    show('The pass did not work.', cause, tryAgain);
  } else if (inVain >= MAX_RELOADS_IN_VAIN) {
    const cause = 'Each time your pass was ready, the site asked for more. What you paid is kept.';
    show('The price keeps rising.', cause, tryAgain);
  } else {
    void enter();
  }
}

function showCookiesBlocked(): void {
  const explanation = 'The pass is a cookie. Allow cookies for this site, then try again.';
  show(COOKIES_BLOCKED, explanation, { label: 'Try again', run: reload });
}

function cookiesWork(): boolean {
  try {
    // Browsers block storage along with cookies, and are more truthful about it.
    return navigator.cookieEnabled && sessionStorage.length >= 0;
  } catch {
    return false;
  }
}

async function enter(): Promise<void> {
  waiting?.abort();
  if (!hasWebAssembly()) {
    return wait(
      'This browser has WebAssembly switched off, as Tor Browser does at its Safer level, so you wait.',
    );
  }
  explainWaiting(undefined);
  show('Getting ready…');
  try {
    // Tabs take turns, and all but the first find that the pass is there already.
    await (navigator.locks ? navigator.locks.request('postern-pass', getPass) : getPass());
  } catch (error) {
    const known = error instanceof PosternError ? FAILURES[error.code] : undefined;
    const cause = `${known ?? 'The puzzle earned no pass'}, so you wait. Details: ${messageOf(error)}.`;
    return wait(cause, { label: 'Try the puzzle again', run: enter });
  }
  finish();
}

async function wait(cause: string, action?: Action): Promise<void> {
  waiting = new AbortController();
  explainWaiting(cause);
  const outcome = await waitInLine(waiting.signal, (state) => {
    show(...wordsWhileWaiting(state, isForm ? 'resend' : 'refresh'), action);
  });
  if (outcome === 'aborted') return;
  explainWaiting(undefined);
  if (outcome === 'ready') finish();
  else if (outcome === 'no-cookies') showCookiesBlocked();
  else show('The site has stopped answering.', 'Your place in line is kept for a while.', tryAgain);
}

function finish(): void {
  if (isForm) {
    const explanation = 'Your browser may ask you to confirm. The site has not received it before.';
    show('Ready. Send your form now.', explanation, { label: 'Send the form', run: proceed });
  } else {
    proceed();
  }
}

async function getPass(): Promise<void> {
  // Started now to save a round trip. Whoever needs it next reports a failure.
  compileEquix().catch(() => {});
  const route = new PassRoute(platform.createTransport(undefined), new URL(location.href));
  const reply = await route.check();
  const lacking = needIn(reply) ?? (reply.status === 204 ? 0 : 1);
  // A pass that was enough a moment ago and was refused all the same needs some to spare.
  const atLeast = reason === 'pass-used-up' ? inVain : 0;
  await workIntoPass(route, lacking, {
    maxSeconds: MAX_PASS_SECONDS,
    atLeast,
    onProgress: showProgress,
  });
}

function proceed(): void {
  noteReload(inVain + 1);
  reload();
}

/**
 * A reload keeps the address, its fragment and a form's body, none of which we ever handle.
 * This page is not told what came of it, and stays after a 204, a download or a cancelled prompt.
 */
function reload(): void {
  const ifItStays =
    'If this page stays, the site showed nothing, or its answer is in your downloads.';
  if (isForm) {
    showLast(
      'Your form was handed to your browser to send',
      ifItStays,
      "Send it again only if you cancelled your browser's prompt. Otherwise the site may get it twice.",
      { label: 'Send it again', run: reload },
    );
  } else {
    showLast('Your browser was asked to open the page', ifItStays);
  }
  askAgain();
}

start();
