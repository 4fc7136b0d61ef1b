/** The toolbar button. While a response is held the page shows nothing, so progress shows here. */

import type { TabView } from '../messages.js';
import { loadTranslator, onLanguageChange } from '../ui/language.js';
import { type MessageKey, phrase } from '../ui/phrase.js';
import type { Translator } from '../ui/translator.js';

interface ButtonState {
  badge: string | number;
  title: MessageKey;
  color: string;
  /** With no popup, a click reaches the background page, and allows the site. */
  hasPopup: boolean;
}

const COLORS = { work: '#146c43', ask: '#a34e00', stop: '#b3261e' };

let translator: Promise<Translator> | undefined;

function buttonStateOf(view: TabView | undefined): ButtonState {
  const plain: ButtonState = { badge: '', title: 'name', color: COLORS.work, hasPopup: true };
  if (view === undefined) return plain;
  const isRefused = view.state === 'page-refused' || view.state === 'request-refused';
  const asking: ButtonState = {
    badge: '?',
    title: 'buttonAsk',
    color: COLORS.ask,
    hasPopup: false,
  };
  const warning = { ...plain, badge: '!', color: COLORS.stop };
  if (!view.allowed) return isRefused ? asking : plain;
  if (view.keys === 'contradicted') return { ...warning, title: 'buttonContradicted' };
  if (view.keys === 'checking' && isRefused) {
    return { ...plain, badge: '…', title: 'buttonChecking' };
  }
  if (view.work?.purpose === 'enter') {
    const percent = Math.min(99, Math.floor(view.work.fraction * 100));
    return { ...plain, badge: percent, title: 'buttonWorking' };
  }
  return view.stopped ? { ...warning, title: 'buttonStopped' } : plain;
}

/** Has each button painted again when the visitor chooses another language. */
export function followLanguage(repaint: (tabId: number) => void): void {
  onLanguageChange(async () => {
    translator = undefined;
    for (const { id } of await browser.tabs.query({})) if (id !== undefined) repaint(id);
  });
}

export async function paint(tabId: number, view: TabView | undefined): Promise<void> {
  const { badge, title, color, hasPopup } = buttonStateOf(view);
  translator ??= loadTranslator();
  const words = await translator;
  const text = typeof badge === 'number' ? words.number(badge) : badge;
  const { action } = browser;
  // The tab may have closed meanwhile.
  await Promise.allSettled([
    action.setBadgeText({ tabId, text }),
    action.setBadgeBackgroundColor({ tabId, color }),
    action.setTitle({ tabId, title: words.text(phrase(title)) }),
    action.setPopup({ tabId, popup: hasPopup ? null : '' }),
  ]);
}
