/** The toolbar button. While a response is held the page shows nothing, so progress shows here. */

import type { TabView } from '../messages.js';

interface Look {
  badge: string;
  /** The key of a message. */
  title: string;
  color: string;
  /** With no popup, a click reaches the background page, and allows the site. */
  hasPopup: boolean;
}

const COLORS = { work: '#146c43', ask: '#a34e00', stop: '#b3261e' };

function lookOf(view: TabView | undefined): Look {
  const plain = { badge: '', title: 'name', color: COLORS.work, hasPopup: true };
  if (view === undefined) return plain;
  const isRefused = view.state === 'page-refused' || view.state === 'request-refused';
  if (!view.allowed) {
    return isRefused
      ? { badge: '?', title: 'buttonAsk', color: COLORS.ask, hasPopup: false }
      : plain;
  }
  if (view.keys === 'contradicted') {
    return { ...plain, badge: '!', title: 'buttonContradicted', color: COLORS.stop };
  }
  if (view.keys === 'checking' && isRefused) {
    return { ...plain, badge: '…', title: 'buttonChecking' };
  }
  if (view.work?.purpose === 'enter') {
    return {
      ...plain,
      badge: `${Math.min(99, Math.floor(view.work.fraction * 100))}`,
      title: 'buttonWorking',
    };
  }
  return view.stopped
    ? { ...plain, badge: '!', title: 'buttonStopped', color: COLORS.stop }
    : plain;
}

export async function paint(tabId: number, view: TabView | undefined): Promise<void> {
  const { badge, title, color, hasPopup } = lookOf(view);
  const { action } = browser;
  // The tab may have closed meanwhile.
  await Promise.allSettled([
    action.setBadgeText({ tabId, text: badge }),
    action.setBadgeBackgroundColor({ tabId, color }),
    action.setTitle({ tabId, title: browser.i18n.getMessage(title) }),
    action.setPopup({ tabId, popup: hasPopup ? null : '' }),
  ]);
}
