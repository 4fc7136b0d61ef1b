/** Runs in the challenge page: gets a pass by work or else by waiting, and reloads. */

import { hasWebAssembly } from '../../../../sdk-ts/common/webassembly.js';
import { type ErrorCode, PosternError } from '../../../../sdk-ts/errors.js';
import { HEADERS } from '../../../../sdk-ts/wire/names.js';
import { expectedWait, type Key } from '../wording.js';
import { isReload, kind, reason } from './page.js';
import { type Attempts, askAgain, earlierAttempts, mayAskAgain, noteAttempt } from './reloads.js';
import { type Action, explainWaiting, show, showEnd, showLast, takeOver, unfold } from './view.js';
import { type OnAnswer, waitInLine } from './wait.js';
import { checkPass, workForPass } from './work.js';

const MAX_RELOADS_IN_VAIN = 4;
/** A page cannot tell a silent circuit from a slow site or a download, so the visitor decides. */
const SILENCE_MS = 15_000;

const FAILURES: Partial<Record<ErrorCode, Key>> = {
  network: 'script.network',
  'too-expensive': 'script.too-expensive',
  'cannot-solve': 'script.cannot-solve',
};

const tryAgain: Action = { label: 'script.try-again', run: enter };
let waiting: AbortController | undefined;
let attempts: Attempts = { inVain: 0, wasFresh: false, wasClicked: false };
/** The browser has a pass, and asked for the page without it. */
let isWithheld = false;
/** When the pass was last known to be good. */
let goodAt = 0;

async function start(): Promise<void> {
  if (!cookiesWork()) return showCookiesBlocked();
  show('script.starting');
  attempts = earlierAttempts();
  const { inVain, wasFresh } = attempts;
  const isRepeat = inVain > 0 || (kind !== 'page' && isReload);
  const reply =
    reason === 'token-needed' && isRepeat ? await checkPass().catch(() => {}) : undefined;
  isWithheld = reply?.status === 204;
  // A second solve would only lead to a third.
  if (wasFresh && reply?.headers.get(HEADERS.refusal) === 'token-needed') {
    show('script.lost', 'script.lost-cookie', tryAgain);
  } else if (wasFresh && reason === 'pass-invalid') {
    show('script.lost', 'script.lost-site', tryAgain);
  } else if (isWithheld && kind === 'unsure-form') {
    showEnd('script.foreign', 'script.foreign-hint');
  } else if (inVain >= MAX_RELOADS_IN_VAIN && kind === 'page' && !isWithheld) {
    show('script.rising', 'script.rising-hint', tryAgain);
  } else if (isWithheld && reply?.headers.get(HEADERS.need) === '0') {
    finish();
  } else {
    await enter();
  }
}

function showCookiesBlocked(): void {
  show('line.no-cookies', 'line.no-cookies-hint', { label: 'script.try-again', run: retry });
}

function retry(): void {
  if (mayAskAgain()) reload();
  else void start();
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
    await workForPass(reason === 'pass-used-up' ? attempts.inVain : 0);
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
  const run = (): void => proceed(true);
  if (!mayAskAgain() || (isWithheld && attempts.wasClicked)) {
    const step = kind === 'page' ? 'reload' : 'resend';
    showEnd(`line.${step}`, `line.${step}-hint`);
  } else if (kind === 'form') {
    // What the visitor reloaded may be the site's answer to this very form.
    const hint = isReload && attempts.inVain === 0 ? 'script.reloaded' : 'script.send-hint';
    show('script.send-now', hint, { label: 'script.send', run });
  } else if (isWithheld) {
    // NoScript does that to a tab that another site opened, until the visitor acts in it.
    show('line.ready', 'script.needs-click', { label: 'line.open', run });
  } else {
    proceed(false);
  }
}

function proceed(isClicked: boolean): void {
  noteAttempt(attempts.inVain + 1, goodAt, isClicked);
  reload();
}

/** This page is not told what came of it, and stays after a 204, a download or a cancelled prompt. */
function reload(): void {
  const run = (): void => proceed(true);
  if (kind === 'page') showLast('script.opening', undefined, { label: 'script.try-again', run });
  else showLast('script.sending', 'script.twice', { label: 'script.send-again', run });
  if (kind === 'page') setTimeout(unfold, SILENCE_MS);
  askAgain();
}

if (takeOver()) void start();
