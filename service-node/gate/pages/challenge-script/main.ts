/** Runs in the challenge page: gets a pass by work or else by waiting, and reloads. */

import { hasWebAssembly } from '../../../../sdk-ts/common/webassembly.js';
import { type ErrorCode, PosternError } from '../../../../sdk-ts/errors.js';
import { expectedWait, type Key } from '../wording.js';
import { isReload, kind, reason } from './page.js';
import { type Attempts, askAgain, earlierAttempts, noteAttempt } from './reloads.js';
import { type Action, explainWaiting, show, showEnd, showLast, takeOver } from './view.js';
import { type OnAnswer, waitInLine } from './wait.js';
import { tokensLacking, workForPass } from './work.js';

const MAX_RELOADS_IN_VAIN = 4;

const FAILURES: Partial<Record<ErrorCode, Key>> = {
  network: 'script.network',
  'too-expensive': 'script.too-expensive',
  'cannot-solve': 'script.cannot-solve',
};

const tryAgain: Action = { label: 'script.try-again', run: enter };
let waiting: AbortController | undefined;
let inVain = 0;
/** When the pass was last known to be good. */
let goodAt = 0;

async function start(): Promise<void> {
  if (!cookiesWork()) return showCookiesBlocked();
  show('script.starting');
  const attempts = earlierAttempts();
  ({ inVain } = attempts);
  const cameWithoutPass =
    reason === 'token-needed' && (inVain > 0 || (kind !== 'page' && isReload));
  if (cameWithoutPass && (await tokensLacking().catch(() => 1)) === 0) {
    explainWithheldPass(attempts);
  } else if (attempts.wasFresh && reason !== 'pass-used-up' && reason !== 'pass-expired') {
    // A second solve would only lead to a third.
    const cause = reason === 'token-needed' ? 'script.lost-cookie' : 'script.lost-site';
    show('script.lost', cause, tryAgain);
  } else if (inVain >= MAX_RELOADS_IN_VAIN && kind === 'page') {
    show('script.rising', 'script.rising-hint', tryAgain);
  } else {
    await enter();
  }
}

/** The browser has a good pass, and asked for the page without it. */
function explainWithheldPass({ wasClicked }: Attempts): void {
  goodAt = Date.now();
  if (kind === 'unsure-form') showEnd('script.foreign', 'script.foreign-hint');
  else if (wasClicked) showEnd(`line.${nextStep()}`, `line.${nextStep()}-hint`);
  else if (kind === 'form') finish();
  // NoScript does that to a tab that another site opened, until the visitor acts in it.
  else show('line.ready', 'script.needs-click', { label: 'line.open', run: () => proceed(true) });
}

const nextStep = (): 'reload' | 'resend' => (kind === 'page' ? 'reload' : 'resend');

function showCookiesBlocked(): void {
  show('line.no-cookies', 'line.no-cookies-hint', { label: 'script.try-again', run: retry });
}

/** Only the browser's own reload may repeat a form that could be another site's. */
function retry(): void {
  if (kind === 'unsure-form') void start();
  else reload();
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
  if (!hasWebAssembly()) return wait('script.no-webassembly');
  explainWaiting(undefined);
  show('script.starting');
  try {
    // A pass that was enough a moment ago and was refused all the same needs some to spare.
    await workForPass(reason === 'pass-used-up' ? inVain : 0);
  } catch (error) {
    console.error(error);
    const cause = error instanceof PosternError ? FAILURES[error.code] : undefined;
    return wait(cause ?? 'script.refused', { label: 'script.solve-again', run: enter });
  }
  finish();
}

async function wait(cause: Key, action?: Action): Promise<void> {
  waiting = new AbortController();
  const { signal } = waiting;
  const afterwards = kind === 'page' ? 'line.then-refresh' : 'line.then-resend';
  explainWaiting(({ words }) => `${words[cause]} ${words[afterwards]}`);
  show('line.early', undefined, action);
  let hasTicket = false;
  const onAnswer: OnAnswer = (state, seconds) => {
    if (state === 'silent') {
      show('line.silent', hasTicket ? 'script.place-kept' : undefined, action);
    } else {
      hasTicket = true;
      show(`line.${state}`, (language) => expectedWait(language, seconds), action);
    }
  };
  let outcome: Awaited<ReturnType<typeof waitInLine>>;
  do outcome = await waitInLine(signal, onAnswer);
  while (outcome === 'no-answer');
  if (outcome === 'aborted') return;
  explainWaiting(undefined);
  if (outcome === 'ready') finish();
  else showCookiesBlocked();
}

function finish(): void {
  goodAt = Date.now();
  const send: Action = { label: 'script.send', run: () => proceed(true) };
  if (kind === 'page') proceed(false);
  else if (kind === 'form') show('script.send-now', 'script.send-hint', send);
  else showEnd('line.resend', 'line.resend-hint');
}

function proceed(isClicked: boolean): void {
  noteAttempt(inVain + 1, goodAt, isClicked);
  reload();
}

/** This page is not told what came of it, and stays after a 204, a download or a cancelled prompt. */
function reload(): void {
  const run = (): void => proceed(true);
  if (kind === 'page') showLast('script.opening', undefined, { label: 'script.try-again', run });
  else showLast('script.sending', 'script.twice', { label: 'script.send-again', run });
  askAgain();
}

if (takeOver()) void start();
