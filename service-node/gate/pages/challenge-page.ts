/** The page that a challenged visitor sees. It holds nothing from the request. */

import { formatQuote, type Quote } from '../../../sdk-ts/wire/work.js';
import type { RefusalCode } from '../refusal.js';
import { ASK_SECONDS, WAIT_ROUTE } from '../waiting/names.js';
import { asText, hashSource } from './document.js';
import { layOut, refreshOf, type View } from './layout.js';
import { REOPEN_SCRIPT } from './reopen.js';
import type { Resource } from './resource.js';

/**
 * It turns what follows into a template, so that only a browser without script acts on that.
 * `<noscript>` would not do: NoScript replaces one that has only half arrived. Then it loads the
 * script, once the page's connection is free, tries once more, and at last gives the template back.
 */
const LOADER = `{
let d=document,n=0,t,load=()=>{
  let m=d.querySelector('template'),s=d.createElement('script');
  clearTimeout(t);
  if(m&&n>1)m.replaceWith(m.content);
  else if(m){
    s.src=m.parentNode.dataset.script.replace('challenge',self.WebAssembly?'$&':'waiting')+(n++?'?2':'');
    s.onerror=load;
    t=setTimeout(load,15e3);
    d.body.append(s)
  }
};
d.write('<template>');
addEventListener('DOMContentLoaded',load)
}`.replace(/\n */g, '');

const DIRECTIVES = [
  `script-src 'self' 'wasm-unsafe-eval' ${hashSource(LOADER)} ${hashSource(REOPEN_SCRIPT)}`,
  'worker-src blob:',
  "connect-src 'self'",
];

/**
 * A frame whose request is lost never asks again. So several take turns, each beginning so many
 * seconds after the page loads, by a timer that needs no network.
 */
const TURNS = [0, 10, 30, 90];
/** A frame is shown when its first answer should be there. */
const ANSWER_SECONDS = 2;

const LINE_STYLE = `
div { display: grid }
div iframe { grid-area: 1/1; height: max(6rem, 17rem - 38vw); visibility: hidden }
@keyframes a { 0%, to { visibility: visible } }
`;

export function challengePage(view: View, script: string): Resource {
  const { occasion, language, isCopy, mayBeForeign, refresh = Infinity } = view;
  if (occasion.kind === 'foreign-form') return layOut(view, { content: '' });
  const say = (key: keyof typeof language.words): string => asText(language.words[key]);
  const turns = TURNS.filter((start) => start < refresh);
  const frames = turns.map((start, at) => {
    const end = turns[at + 1];
    const asks = end === undefined ? '' : `&asks=${Math.ceil((end - start) / ASK_SECONDS)}`;
    const url = `${WAIT_ROUTE}?then=${occasion.nextStep}${asks}`;
    // Without it, a dark page would have a white box until the first answer.
    const blank = at === 0 ? "<meta name=color-scheme content='light dark'>" : '';
    return `<iframe title="${say('noscript.frame')}" srcdoc="${blank}<meta http-equiv=refresh content=${start};${url}>"></iframe>`;
  });
  const stuck = occasion.nextStep === 'refresh' ? '' : `${say('noscript.stuck')} `;
  const waiting = `${refreshOf(view)}
<p>${say('noscript.cause')} ${say(`line.then-${occasion.nextStep}`)}</p>
<div>${frames.join('')}</div>
<p id="advice">${stuck}${say('line.advice')}</p>`;

  const style = LINE_STYLE + showingInTurn(turns);
  if (isCopy) return layOut(view, { content: waiting, style });
  return layOut(view, {
    content: `<script>${LOADER}</script>${waiting}</template>`,
    attributes: ` data-script="${script}"${mayBeForeign ? ' data-foreign' : ''}`,
    style,
    directives: DIRECTIVES,
  });
}

function showingInTurn(turns: number[]): string {
  const times = turns.map((start) => (start === 0 ? 0 : start + ANSWER_SECONDS));
  const rules = times.map((from, at) => {
    const to = times[at + 1];
    const timing = to === undefined ? `0s ${from}s forwards` : `${to - from}s ${from}s`;
    return `div>:nth-child(${at + 1}) { animation: a ${timing} }`;
  });
  return rules.join('');
}

/** Follows the page, so that its script can begin to work without asking. */
export function offerOf(quote: Quote, need: number, reason: RefusalCode): string {
  return `<data value='${formatQuote(quote)}' data-need="${need}" data-reason="${reason}"></data>`;
}
