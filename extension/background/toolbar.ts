/** The toolbar button. While a response is held the page shows nothing, so progress shows here. */

import type { TabView } from '../messages.js';

interface ButtonState {
  badge: string;
  /** The key of a message. */
  title: string;
  color: string;
  /** With no popup, a click reaches the background page, and allows the site. */
  hasPopup: boolean;
}

const COLORS = { work: '#146c43', ask: '#a34e00', stop: '#b3261e' };

function buttonStateOf(view: TabView | undefined): ButtonState {
  const plain = { badge: '', title: 'name', color: COLORS.work, hasPopup: true };
  if (view === undefined) return plain;
  const isRefused = view.state === 'page-refused' || view.state === 'request-refused';
  const asking = { badge: '?', title: 'buttonAsk', color: COLORS.ask, hasPopup: false };
  const warning = { ...plain, badge: '!', color: COLORS.stop };
  if (!view.allowed) return isRefused ? asking : plain;
  if (view.keys === 'contradicted') return { ...warning, title: 'buttonContradicted' };
  if (view.keys === 'checking' && isRefused) {
    return { ...plain, badge: '…', title: 'buttonChecking' };
  }
  if (view.work?.purpose === 'enter') {
    const percent = Math.min(99, Math.floor(view.work.fraction * 100));
    return { ...plain, badge: `${percent}`, title: 'buttonWorking' };
  }
  return view.stopped ? { ...warning, title: 'buttonStopped' } : plain;
}

export async function paint(tabId: number, view: TabView | undefined): Promise<void> {
  const { badge, title, color, hasPopup } = buttonStateOf(view);
  const { action } = browser;
  // The tab may have closed meanwhile.
  await Promise.allSettled([
    action.setBadgeText({ tabId, text: badge }),
    action.setBadgeBackgroundColor({ tabId, color }),
    action.setTitle({ tabId, title: browser.i18n.getMessage(title) }),
    action.setPopup({ tabId, popup: hasPopup ? null : '' }),
  ]);
}
