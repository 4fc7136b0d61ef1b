/** Asks for the refused page again, and leaves a note by which the next challenge can tell that it did not help. */

import { REOPEN_DOCUMENT, REOPEN_SANDBOX } from '../reopen.js';
import { isReload, kind, mayBeForeign } from './page.js';

export interface Attempts {
  /** How many reloads in a row have ended in a challenge. */
  inVain: number;
  /** The last came straight after the gate had taken the pass for good, so that cannot have lapsed. */
  wasFresh: boolean;
  /** The visitor's click began it. */
  wasClicked: boolean;
}

const KEY = 'postern-reloaded';
/** From asking for a page until its load begins, which a prompt can hold up. */
const LOOP_WINDOW_MS = 60_000;
const FRESH_MS = 10_000;

const { href, origin, pathname, search } = location;
const hasFragment = href.includes('#');
/** Firefox remembers who began a navigation, and finds the fragment after a reload. */
const isFirefox = navigator.userAgent.includes('Firefox/');
/** Only this site may frame the page, so a frame with this address was the site's own request. */
const isOwnFrame = (frameElement as HTMLIFrameElement | null)?.src === href;
/** Chromium counts a script's reload as the site's own, and would add its `SameSite=Strict` cookies. */
const reloadGainsTrust = mayBeForeign && !isFirefox && !isOwnFrame;

/** It answers once, and then forgets. `goodAt` is when the pass was last known to be good. */
export function earlierAttempts(): Attempts {
  const note = sessionStorage.getItem(KEY) ?? '';
  sessionStorage.removeItem(KEY);
  const [at = 0, goodAt = 0, count = 0, clicked = 0] = note.split(' ').map(Number);
  const began = Date.now() - performance.now();
  const isRepeat = (isReload || mayBeForeign || hasFragment) && began - at < LOOP_WINDOW_MS;
  return {
    inVain: isRepeat ? count : 0,
    wasFresh: isRepeat && began - goodAt < FRESH_MS,
    wasClicked: isRepeat && clicked === 1,
  };
}

export function noteAttempt(count: number, goodAt: number, isClicked: boolean): void {
  sessionStorage.setItem(KEY, [Date.now(), goodAt, count, Number(isClicked)].join(' '));
}

/** False where only the browser's own reload can repeat the request as what it was. */
export function mayAskAgain(): boolean {
  return kind !== 'unsure-form' && (self === top || !reloadGainsTrust);
}

/** A reload keeps the address, its fragment and a form's body, none of which we ever handle. */
export function askAgain(): void {
  if (kind !== 'page' || !(reloadGainsTrust || (hasFragment && !isFirefox))) {
    location.reload();
    return;
  }
  const elsewhere = origin + pathname + (search ? `${search}&` : '?');
  // Otherwise an address with a fragment would only scroll this page.
  if (hasFragment) history.replaceState(null, '', elsewhere);
  if (reloadGainsTrust) {
    const frame = document.createElement('iframe');
    frame.setAttribute('sandbox', REOPEN_SANDBOX);
    frame.style.display = 'none';
    document.body.append(Object.assign(frame, { name: href, srcdoc: REOPEN_DOCUMENT }));
  } else {
    location.replace(href);
  }
}
