/** Asks for the page again, with no more rights than the refused request had. */

import { REOPEN_DOCUMENT, REOPEN_SANDBOX } from '../reopening.js';
import { mayBeForeign } from './view.js';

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
