import { type Message, type TabCommand, type TabView, tell } from '../messages.js';
import { passUntil } from '../passes.js';
import { loadSettings } from '../settings.js';
import { element, preparePage } from '../ui/page.js';
import { render } from './popup-view.js';

const REFRESH_MS = 250;

let shown: TabView | undefined;
/** How many of the visitor's commands have started, and how many have ended. */
let [started, ended] = [0, 0];

async function ask(message: Message): Promise<() => void> {
  const view = await tell(message);
  // A pass is of no use to a page that was refused in spite of it.
  const isOfUse = view && (view.state !== 'page-refused' || view.isPassWithheld);
  const until = isOfUse ? await passUntil(view.site) : undefined;
  return () => {
    shown = view;
    render(view, until);
  };
}

async function start(): Promise<void> {
  const [[tab], settings] = await Promise.all([
    browser.tabs.query({ active: true, currentWindow: true }),
    loadSettings(),
    preparePage(),
  ]);
  const tabId = tab?.id ?? browser.tabs.TAB_ID_NONE;
  element('relays').hidden = settings.via === '';

  const command = async (kind: TabCommand): Promise<void> => {
    if (shown === undefined) return;
    started += 1;
    const show = await ask({ kind, tabId, site: shown.site }).finally(() => ended++);
    show();
  };
  for (const kind of ['allow', 'cancel', 'retry', 'forget'] as const) {
    element(kind).onclick = () => command(kind);
  }
  const keep = element<HTMLInputElement>('keep');
  keep.onchange = () => command(keep.checked ? 'keep' : 'unkeep');
  element('open-lookup').onclick = () =>
    browser.tabs.create({ url: 'lookup.html' }).then(() => window.close());
  element('options').onclick = () => browser.runtime.openOptionsPage().then(() => window.close());

  const refresh = async (): Promise<void> => {
    const endedBefore = ended;
    const show = await ask({ kind: 'view', tabId }).finally(() => setTimeout(refresh, REFRESH_MS));
    // A view from before a command would undo the visitor's click for a moment.
    if (started === endedBefore) show();
  };
  await refresh();
}

void start();
