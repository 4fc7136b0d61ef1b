/** The frame that shows a visitor without script how the wait is going. */

import type { NextStep, WaitStatus } from '../waiting/names.js';
import { asText, htmlDocument, themed } from './document.js';
import type { Resource } from './resource.js';
import { expectedWait, type Language } from './wording.js';

// A frame cannot grow with its content, so in a very narrow one the letters shrink.
const STYLE = themed(`
body { box-sizing: border-box; display: grid; align-content: center; min-height: 100vh; padding: 0 .8em; border-inline-start: .3rem solid var(--line); font-size: min(1rem, 7vw); line-height: 1.4 }
.ready { border-color: var(--accent) }
.ready b { color: var(--accent) }
p { margin: .25em 0 0; color: var(--soft) }
`);

/** With no `status`, the gate was too busy to look. */
export function waitingFrame(
  language: Language,
  status: WaitStatus | undefined,
  nextStep: NextStep,
): Resource {
  const [title, explanation] = wordsFor(language, status, nextStep);
  const body = `<body class="${status?.state ?? ''}"><b>${asText(title)}</b>\n<p>${asText(explanation)}</p>`;
  return htmlDocument({ language, title, style: STYLE, body });
}

function wordsFor(
  language: Language,
  status: WaitStatus | undefined,
  nextStep: NextStep,
): [string, string] {
  const { words } = language;
  if (status === undefined) return [words['line.silent'], ''];
  const { state, seconds } = status;
  // Only the browser's own reload can repeat the request, so there is no button.
  if (state === 'ready') return [words[`line.${nextStep}`], words[`line.${nextStep}-hint`]];
  if (state === 'no-cookies') return [words['line.no-cookies'], words['line.no-cookies-hint']];
  return [words[`line.${state}`], expectedWait(language, seconds)];
}
