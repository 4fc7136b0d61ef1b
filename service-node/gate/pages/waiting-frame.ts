/** The frame that shows a visitor without script how the wait is going. */

import type { NextStep, WaitState } from '../waiting/names.js';
import type { Resource } from './assets.js';
import { htmlDocument, themed } from './document.js';
import { COOKIES_BLOCKED, wordsWhileWaiting } from './shared.js';

const STYLE = themed(`
body { box-sizing: border-box; display: grid; align-content: center; min-height: 100vh; padding: 0 1rem; border-left: .3rem solid var(--line); font-size: 1rem; line-height: 1.4 }
.ready { border-color: var(--accent) }
.ready b { color: var(--accent) }
p { margin: .25rem 0 0; color: var(--soft) }
`);

/** Only the browser's own reload can repeat the request, so there is no button. */
const READY: Record<NextStep, [string, string]> = {
  refresh: ['Ready. The page is opening…', 'If it does not, reload it.'],
  reload: ['Ready. Reload this page now.', "Press your browser's reload button."],
  resend: [
    'Ready. Reload to send it.',
    "Press your browser's reload button once, and agree to resend the form.",
  ],
};

function wordsFor(state: WaitState, nextStep: NextStep): [string, string] {
  if (state === 'ready') return READY[nextStep];
  if (state !== 'no-cookies') return wordsWhileWaiting(state, nextStep);
  return [
    COOKIES_BLOCKED,
    'Your place in line is a cookie. Allow cookies for this site, then reload.',
  ];
}

const rendered = new Map<string, Resource>();

export function waitingFrame(state: WaitState, nextStep: NextStep): Resource {
  const key = `${state} ${nextStep}`;
  let frame = rendered.get(key);
  if (frame === undefined) {
    const [title, explanation] = wordsFor(state, nextStep);
    const body = `<body class="${state}"><b>${title}</b>\n<p>${explanation}</p>`;
    frame = htmlDocument({ title, style: STYLE, body });
    rendered.set(key, frame);
  }
  return frame;
}
