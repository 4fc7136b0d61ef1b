/** Shows a tab's state in the popup. */

import type { TabView } from '../messages.js';
import { element, say } from '../ui/page.js';
import { phrase } from '../ui/phrase.js';
import {
  describeExpiry,
  describeFailure,
  describeKeys,
  describePass,
  describeTimeLeft,
  statusOf,
} from './wording.js';

export function render(view: TabView | undefined, passUntil: number | undefined): void {
  const hadFocus = document.activeElement;
  renderStatus(view, passUntil !== undefined);
  renderHoldings(view, passUntil);

  const [heading, help] = describeKeys(view);
  element('keys').hidden = heading === undefined;
  element('key-status').dataset.status = view?.keys;
  say('key-status', heading && phrase(heading));
  say('key-reason', help && phrase(help));

  // A keyboard user whose button has gone would otherwise be left nowhere.
  if (hadFocus?.closest('[hidden]')) element('headline').focus();
}

function renderStatus(view: TabView | undefined, hasPass: boolean): void {
  const { tone, headline, explanation, allow, retry } = statusOf(view, hasPass);
  element('status').dataset.tone = tone;
  say('headline', phrase(headline));
  say('explanation', phrase(explanation));
  const site = element('site');
  site.hidden = view === undefined;
  if (view && site.textContent !== view.site) site.textContent = view.site;

  say('allow', allow && phrase(allow));
  element('allow-warning').hidden = allow === undefined;
  say('failure', ...(view ? describeFailure(view) : []));
  say('retry', retry && phrase(retry));

  element('work').hidden = !view?.work;
  element<HTMLProgressElement>('progress').value = view?.work?.fraction ?? 0;
  say('time-left', describeTimeLeft(view?.work?.secondsLeft));
}

function renderHoldings(view: TabView | undefined, passUntil: number | undefined): void {
  const { work, member } = view?.tokens ?? {};
  const isAllowed = view?.allowed ?? false;
  element('holdings').hidden = !isAllowed && passUntil === undefined;

  element('pass').classList.toggle('empty', passUntil === undefined);
  say('pass-name', phrase(passUntil === undefined ? 'noPass' : 'pass'));
  say('pass-expiry', passUntil !== undefined && describePass(passUntil));

  element('member-tokens').hidden = member === undefined;
  say('member-count', member && phrase('memberTokens', { count: member.count }));
  say('member-expiry', member && describeExpiry(member));

  element('work-tokens').hidden = !isAllowed;
  element('work-tokens').classList.toggle('empty', work === undefined);
  say('work-count', work ? phrase('workTokens', { count: work.count }) : phrase('noWorkTokens'));
  say('work-expiry', work && describeExpiry(work));

  element('keeping').hidden = element('forget').hidden = !isAllowed;
  element<HTMLInputElement>('keep').checked = view?.kept ?? false;
  say('lifetime', phrase(view?.kept ? 'lifetimeKept' : 'lifetimeSession'));
}
