/** What the challenge page shows as its script runs. */

import type { Progress } from '../../../../sdk-ts/equix/prove.js';
import { REOPEN_DOCUMENT, REOPEN_SANDBOX, WAITING_ADVICE } from '../shared.js';

function element<Kind extends Element>(selector: string): Kind {
  return document.querySelector(selector) as Kind;
}

const main = element<HTMLElement>('main');
const heading = element<HTMLElement>('h1');
const lead = element<HTMLElement>('h1 + p');
const bar = element<HTMLProgressElement>('progress');
const status = element<HTMLElement>('#status');
const detail = element<HTMLElement>('#detail');
const button = element<HTMLButtonElement>('button');
const cause = Object.assign(document.createElement('p'), { id: 'cause' });
const advice = Object.assign(document.createElement('p'), { id: 'advice' });
advice.textContent = WAITING_ADVICE;

export const isForm = main.dataset.kind === 'form';
/** Nothing shows that the refused request began on this site or with the visitor. */
export const mayBeForeign = main.dataset.foreign !== undefined;
/** Why the gate refused: the code of `Postern-Refusal`. */
export const reason = main.dataset.reason;

export interface Action {
  label: string;
  run(): void;
}

export function show(headline: string, explanation = '', action?: Action): void {
  // Screen readers announce each change of the status, so the countdown is kept out of it.
  if (status.textContent !== headline) status.textContent = headline;
  detail.textContent = explanation;
  bar.hidden = action !== undefined || cause.isConnected;
  button.hidden = action === undefined;
  if (action === undefined) return;
  button.textContent = action.label;
  // The second half of a double click would land on whatever the button has become.
  button.onclick = ({ detail: clicks }) => {
    if (clicks <= 1) action.run();
  };
  button.focus();
}

/** Says why the visitor waits and what would be faster, or takes that away again. */
export function explainWaiting(why: string | undefined): void {
  cause.textContent = why ?? '';
  if (why === undefined) {
    cause.remove();
    advice.remove();
  } else {
    bar.before(cause);
    button.before(advice);
  }
}

/** Replaces all that the page says about the puzzle. */
export function showLast(title: string, headline: string, explanation = '', action?: Action): void {
  document.title = title;
  heading.textContent = title;
  lead.hidden = true;
  show(headline, explanation, action);
  bar.hidden = true;
  // So that a second press of Enter does nothing.
  button.blur();
}

export function showProgress({ fraction, secondsLeft }: Progress): void {
  bar.value = fraction;
  if (fraction === 1) show('Solved. Fetching your pass…');
  else show('Solving the puzzle…', secondsLeft === undefined ? '' : timeLeft(secondsLeft));
}

function timeLeft(seconds: number): string {
  if (seconds < 1.5) return 'About a second left';
  if (seconds < 90) return `About ${Math.round(seconds)} seconds left`;
  return `About ${Math.round(seconds / 60)} minutes left`;
}

export function askAgain(): void {
  // Firefox remembers who began a navigation. Chromium counts a script's reload as the site's own,
  // and would add its `SameSite=Strict` cookies.
  if (!mayBeForeign || navigator.userAgent.includes('Firefox/')) {
    location.reload();
    return;
  }
  const { href, origin, pathname, search } = location;
  // Otherwise an address with a fragment would only scroll this page.
  if (href.includes('#'))
    history.replaceState(null, '', origin + pathname + (search ? `${search}&` : '?'));
  const frame = document.createElement('iframe');
  frame.setAttribute('sandbox', REOPEN_SANDBOX);
  frame.style.display = 'none';
  document.body.append(Object.assign(frame, { name: href, srcdoc: REOPEN_DOCUMENT }));
}
