/** What the pages and their script share. */

import type { NextStep } from '../waiting/names.js';

export const WAITING_ADVICE =
  'Waiting is best effort: in a heavy flood it can take long, or fail. The Postern extension is faster; if you have it, click its button. There is no need to lower your security level.';

export const COOKIES_BLOCKED = 'Cookies are blocked.';

const NEXT: Record<NextStep, string> = {
  refresh: 'The page then opens by itself.',
  reload: 'You will then be asked to reload.',
  resend: 'You will then be asked to send the form.',
};

export function wordsWhileWaiting(
  state: 'early' | 'queued',
  nextStep: NextStep,
): [headline: string, explanation: string] {
  return state === 'early'
    ? ['Waiting in line…', `It takes about ten seconds at best. ${NEXT[nextStep]}`]
    : ['Still waiting in line…', `Those who came first go first. ${NEXT[nextStep]}`];
}

/**
 * The frame by which a challenge page opens a link that came from elsewhere. Its sandbox gives it no
 * origin, so the browser treats the request as cross-site, as it did the first time. Its name is
 * the address to open.
 */
export const REOPEN_SCRIPT = 'top.location.replace(name)';
export const REOPEN_DOCUMENT = `<meta name="referrer" content="no-referrer"><script>${REOPEN_SCRIPT}</script>`;
export const REOPEN_SANDBOX = 'allow-scripts allow-top-navigation';
