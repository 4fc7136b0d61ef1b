/** The page that a challenged visitor sees. It holds nothing from the request. */

import type { RefusalCode } from '../refusal.js';
import { ASK_SECONDS, type NextStep, WAIT_ROUTE } from '../waiting/names.js';
import type { Resource } from './assets.js';
import { hashSource, htmlDocument, themed } from './document.js';
import { REOPEN_SCRIPT, WAITING_ADVICE } from './shared.js';

/** What was refused: a plain navigation, a form, or a form that another site sent here. */
export type PageKind = 'page' | 'form' | 'foreign-form';

interface PageContext {
  /** There is no flood: a rule asks for a pass at this address. */
  isCalm?: boolean;
  /** Without script, the page may refresh itself. One that answers a form never does. */
  mayRefresh?: boolean;
  /** It may have come by a link from another site. */
  mayBeForeign?: boolean;
}

// The gateway is drawn with borders, because Tor Browser's Safest level has no SVG.
const STYLE = themed(`
main { max-width: 31rem; margin: 0 auto; padding: 12vh 1.5rem 2rem }
main::before { content: ""; display: block; width: 1.5rem; height: 2.1rem; border: .3rem solid var(--accent); border-bottom: 0; border-radius: 2rem 2rem 0 0 }
h1 { margin: 1.4rem 0 .7rem; font: 600 clamp(1.6rem, 6vw, 2.1rem)/1.2 Georgia, serif }
p { margin: 0 0 1rem }
progress { appearance: none; width: 100%; height: .45rem; margin: .8rem 0; border: 0; border-radius: 1rem; overflow: hidden; background: var(--line) }
::-webkit-progress-bar { background: var(--line) }
::-webkit-progress-value { background: var(--accent) }
::-moz-progress-bar { background: var(--accent) }
:indeterminate::-moz-progress-bar { background: none }
iframe { display: block; width: 100%; height: 7.5rem; margin-bottom: 1.2rem; border: 0 }
#status { font-weight: 600 }
#detail, #advice, footer { color: var(--soft) }
#advice { font-size: .875rem }
button { padding: .65rem 1.3rem; border: 0; border-radius: .4rem; background: var(--accent); color: var(--paper); font: inherit; font-weight: 600; cursor: pointer }
:focus-visible { outline: 2px solid var(--ink); outline-offset: 3px }
footer { margin-top: 2.2rem; padding-top: 1rem; border-top: 1px solid var(--line); font-size: .875rem }
`);

/** If the script does not load, the page goes on as if scripts were off. */
const WITHOUT_SCRIPT = "let n=document.querySelector('noscript');n.outerHTML=n.textContent";

const ALLOWED = [
  `script-src 'self' 'wasm-unsafe-eval' 'unsafe-hashes' ${hashSource(WITHOUT_SCRIPT)} ${hashSource(REOPEN_SCRIPT)}`,
  "connect-src 'self'",
  "frame-src 'self'",
];

function wordsFor(kind: PageKind, isCalm: boolean): { title: string; lead: string } {
  const cause = isCalm ? 'This part of the site is guarded' : 'This site is flooded with requests';
  const demand = 'asks each browser to solve a short puzzle or wait its turn';
  if (kind === 'form') {
    const lead = `${cause}, and ${demand}. Keep this tab open: it still holds what you entered.`;
    return { title: 'Your form is not sent yet', lead };
  }
  if (kind === 'foreign-form') {
    const lead = isCalm
      ? `${cause}, and takes no forms from other sites. Go back to keep what you entered.`
      : `${cause}, and for now takes no forms from other sites. Go back to keep what you entered, and try again later.`;
    return { title: 'Your form was not sent', lead };
  }
  if (isCalm) return { title: 'This page needs a pass', lead: `${cause}, and ${demand}.` };
  const lead = `To stay open during a flood of requests, it ${demand}.`;
  return { title: 'This site is very busy', lead };
}

/** The frame keeps its ticket in a cookie, so a refresh of the page loses nothing. */
function solveOrWaitMarkup(nextStep: NextStep, script: string): string {
  const refresh = `<meta http-equiv="refresh" content="${ASK_SECONDS}">`;
  return `<noscript>${nextStep === 'refresh' ? refresh : ''}
<p>Scripts are off or did not load, so you wait.</p>
<iframe src="${WAIT_ROUTE}?then=${nextStep}" title="Your place in line"></iframe>
<p id="advice">${WAITING_ADVICE}</p>
</noscript>
<progress aria-labelledby="status" hidden></progress>
<p id="status" role="status"></p>
<p id="detail"></p>
<button hidden></button>
<script src="${script}" async onerror="${WITHOUT_SCRIPT}"></script>`;
}

export class ChallengePages {
  readonly #script: string;
  readonly #rendered = new Map<string, Resource>();

  constructor(script: string) {
    this.#script = script;
  }

  page(kind: PageKind, reason: RefusalCode, context: PageContext = {}): Resource {
    const { isCalm = false, mayRefresh = false, mayBeForeign = false } = context;
    const nextStep = kind !== 'page' ? 'resend' : mayRefresh ? 'refresh' : 'reload';
    const foreign = kind === 'page' && mayBeForeign ? ' data-foreign' : '';
    const key = `${kind} ${reason} ${isCalm} ${nextStep}${foreign}`;
    let page = this.#rendered.get(key);
    if (page === undefined) {
      const { title, lead } = wordsFor(kind, isCalm);
      const body = `<main data-kind="${kind}" data-reason="${reason}"${foreign}>
<h1>${title}</h1>
<p>${lead}</p>
${kind === 'foreign-form' ? '' : solveOrWaitMarkup(nextStep, this.#script)}
<footer>Protected by Postern. It asks nothing about you, and its cookies expire by themselves.</footer>
</main>`;
      page = htmlDocument({ title, style: STYLE, body, allowed: ALLOWED });
      this.#rendered.set(key, page);
    }
    return page;
  }
}
