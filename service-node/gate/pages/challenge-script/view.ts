/** What the challenge page shows as its script runs. */

import type { Progress } from '../../../../sdk-ts/equix/prove.js';
import { type Key, withTime } from '../wording.js';
import { element } from './page.js';
import { offerLanguages, type Text, write, writeHeading } from './texts.js';

export interface Action {
  label: Key;
  run(): void;
}

const MARKUP = `<p id="cause" hidden></p><progress aria-labelledby="status"></progress>
<p id="status" role="status"></p><p id="detail"></p><button id="action" hidden></button>
<p id="advice" hidden></p>
<details id="again" hidden><summary></summary><p></p><button></button></details>`;

const STYLE = `
progress { appearance: none; width: 100%; height: .45rem; margin: .8rem 0; border: 0; border-radius: 1rem; overflow: hidden; background: var(--line) }
::-webkit-progress-bar { background: var(--line) }
::-webkit-progress-value { background: var(--accent) }
::-moz-progress-bar { background: var(--accent) }
:indeterminate::-moz-progress-bar { background: none }
#status { font-weight: 600 }
#detail { color: var(--soft) }
button { padding: .65rem 1.3rem; border: 0; border-radius: .4rem; background: var(--accent); color: var(--paper); font: inherit; font-weight: 600; cursor: pointer }
:focus-visible { outline: 2px solid var(--ink); outline-offset: 3px }
nav { display: flex; flex-wrap: wrap; gap: .5rem; justify-content: end; padding: 0 1.2rem }
nav button { padding: .4rem .8rem; background: var(--line); color: var(--ink); font-weight: 400 }
#again summary { padding: .4rem 0; font-size: 1rem; text-align: start }
`;

/** Takes the place of what is there for browsers without script. False if that is in use already. */
export function takeOver(): boolean {
  const template = document.querySelector('template');
  if (template === null) return false;
  template.outerHTML = MARKUP;
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLE);
  document.adoptedStyleSheets = [sheet];
  offerLanguages();
  return true;
}

const bar = (): HTMLProgressElement => element('progress');

export function show(headline: Text, explanation?: Text, action?: Action): void {
  write(element('#status'), headline);
  write(element('#detail'), explanation);
  bar().hidden = action !== undefined || !element('#cause').hidden;
  const button = element('#action');
  const isNew = button.hidden;
  button.hidden = action === undefined;
  if (action === undefined) return;
  offer(button, action);
  if (isNew) button.focus();
}

/** For a state in which nothing more happens here. */
export function showEnd(headline: Text, explanation?: Text): void {
  show(headline, explanation);
  bar().hidden = true;
}

function offer(button: HTMLElement, { label, run }: Action): void {
  write(button, label);
  // The second half of a double click would land on whatever the button has become.
  button.onclick = ({ detail: clicks }) => {
    if (clicks <= 1) run();
  };
}

/** Says why the visitor waits and what would be faster, or takes that away again. */
export function explainWaiting(why: Text): void {
  const [cause, advice] = [element('#cause'), element('#advice')];
  write(cause, why);
  write(advice, 'line.advice');
  cause.hidden = advice.hidden = why === undefined;
}

/** Replaces all that the page says. The way to repeat is folded away, so no stray click takes it. */
export function showLast(title: Key, warning: Text, again: Action): void {
  writeHeading(title);
  element('h1 + p').hidden = true;
  showEnd('script.stays');
  Object.assign(element('#again'), { hidden: false, open: false });
  write(element('#again summary'), 'script.nothing');
  write(element('#again p'), warning);
  offer(element('#again button'), again);
}

export function unfold(): void {
  element<HTMLDetailsElement>('#again').open = true;
}

export function showProgress({ fraction, secondsLeft }: Progress): void {
  bar().value = fraction;
  if (fraction === 1) show('script.paying');
  else if (secondsLeft === undefined) show('script.solving');
  else show('script.solving', (language) => withTime(language, 'script.time-left', secondsLeft));
}
