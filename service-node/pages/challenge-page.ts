/** The page that a challenged visitor sees. It holds nothing from the request. */

import { createHash } from 'node:crypto';
import type { RefusalCode } from '../refusal.js';
import { Resource } from './resource.js';

/** What was refused: a plain navigation, a form, or a form that another site sent here. */
export type PageKind = 'page' | 'form' | 'foreign-form';

// The gateway is drawn with borders, because Tor Browser's Safest level has no SVG.
const STYLE = `
:root { color-scheme: light dark; --paper: #f7f5f0; --ink: #1e1c19; --soft: #5c574f; --line: #dcd7cc; --accent: #5b3a91 }
@media (prefers-color-scheme: dark) {
  :root { --paper: #17161a; --ink: #eeebe5; --soft: #aaa5ae; --line: #39363f; --accent: #bda2ee }
}
body { margin: 0; background: var(--paper); color: var(--ink); font: 1.0625rem/1.55 system-ui, sans-serif }
main { max-width: 31rem; margin: 0 auto; padding: 17vh 1.5rem 2rem }
main::before { content: ""; display: block; width: 1.5rem; height: 2.1rem; border: .3rem solid var(--accent); border-bottom: 0; border-radius: 2rem 2rem 0 0 }
h1 { margin: 1.4rem 0 .7rem; font: 600 clamp(1.6rem, 6vw, 2.1rem)/1.2 Georgia, serif }
p { margin: 0 0 1rem }
progress { appearance: none; width: 100%; height: .45rem; margin: .8rem 0; border: 0; border-radius: 1rem; overflow: hidden; background: var(--line) }
::-webkit-progress-bar { background: var(--line) }
::-webkit-progress-value { background: var(--accent) }
::-moz-progress-bar { background: var(--accent) }
:indeterminate::-moz-progress-bar { background: none }
#status, noscript { font-weight: 600 }
#detail, footer { color: var(--soft) }
button { padding: .65rem 1.3rem; border: 0; border-radius: .4rem; background: var(--accent); color: var(--paper); font: inherit; font-weight: 600; cursor: pointer }
:focus-visible { outline: 2px solid var(--ink); outline-offset: 3px }
footer { margin-top: 2.2rem; padding-top: 1rem; border-top: 1px solid var(--line); font-size: .875rem }
`
  .replace(/\s*([{};,]|:(?= ))\s*/g, '$1')
  .trim();

const POLICY = [
  "default-src 'none'",
  "script-src 'self' 'wasm-unsafe-eval'",
  "connect-src 'self'",
  `style-src 'sha256-${createHash('sha256').update(STYLE).digest('base64')}'`,
  'img-src data:',
  "base-uri 'none'",
  // Otherwise any page could frame this one and put its visitors to work.
  "frame-ancestors 'self'",
].join('; ');

const TEXT: Record<PageKind, { title: string; lead: string }> = {
  page: {
    title: 'This site is very busy',
    lead: 'To stay open during a flood of requests, it asks each browser to solve a short puzzle. Once that is done, the page opens by itself.',
  },
  form: {
    title: 'Your form is not sent yet',
    lead: 'This site is flooded with requests, and asks each browser to solve a short puzzle first. Keep this tab open: it still holds what you entered.',
  },
  'foreign-form': {
    title: 'Your form was not sent',
    lead: 'This site is flooded with requests, and for now takes no forms from other sites. Go back to keep what you entered, and try again later.',
  },
};

function render(kind: PageKind, reason: RefusalCode, script: string): string {
  const { title, lead } = TEXT[kind];
  const solver = `<noscript><p>Scripts are off, so this page cannot solve it. If you have the Postern extension, click its button. Otherwise, reload later: the puzzle goes away when the flood ends.</p></noscript>
<progress aria-labelledby="status" hidden></progress>
<p id="status" role="status"></p>
<p id="detail"></p>
<button hidden></button>
<script src="${script}" async></script>`;

  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<link rel="icon" href="data:,">
<title>${title}</title>
<style>${STYLE}</style>
<main data-kind="${kind}" data-reason="${reason}">
<h1>${title}</h1>
<p>${lead}</p>
${kind === 'foreign-form' ? '' : solver}
<footer>Protected by Postern. The puzzle asks nothing about you, and earns one cookie that expires by itself.</footer>
</main>
</html>
`;
}

export class ChallengePages {
  readonly #script: string;
  readonly #rendered = new Map<string, Resource>();

  constructor(script: string) {
    this.#script = script;
  }

  page(kind: PageKind, reason: RefusalCode): Resource {
    const key = `${kind} ${reason}`;
    let page = this.#rendered.get(key);
    if (page === undefined) {
      page = new Resource(Buffer.from(render(kind, reason, this.#script)), {
        'content-type': 'text/html; charset=utf-8',
        'content-security-policy': POLICY,
      });
      this.#rendered.set(key, page);
    }
    return page;
  }
}
