import { type TabCommand, type TabView, tell } from '../messages.js';
import { element, preparePage, say, text } from '../ui/page.js';
import {
  describeFailure,
  describeKeys,
  describeLifetime,
  describeTimeLeft,
  describeTokens,
  stateOf,
} from './wording.js';

const REFRESH_MS = 250;

const keep = element<HTMLInputElement>('keep');
let shown: TabView | undefined;

function render(view: TabView | undefined): void {
  const hadFocus = document.activeElement;
  const state = stateOf(view);
  shown = view;

  say('headline', text(`${state}Headline`));
  say('explanation', text(`${state}Explanation`));
  say('site', view?.site);
  const offer = state === 'refusedOffer' ? 'allowAndEnter' : 'allow';
  say('allow', state.endsWith('Offer') && text(offer));
  say('failure', view?.failure && describeFailure(view.failure, view.stopped));
  const canRetry = view?.stopped || (state === 'refused' && view?.state === 'page-refused');
  say('retry', canRetry && text(state === 'asking' ? 'keepWorking' : 'tryAgain'));

  element('work').hidden = !view?.work;
  element<HTMLProgressElement>('progress').value = view?.work?.fraction ?? 0;
  say('time-left', describeTimeLeft(view?.work?.secondsLeft));

  element('keys').hidden = !view?.keys;
  element('key-status').dataset.status = view?.keys;
  say('key-status', view?.keys && text(`keys_${view.keys}`));
  say('key-reason', view && describeKeys(view));

  element('wallet').hidden = element('forget').hidden = !view?.allowed;
  say('tokens', view && describeTokens(view));
  say('lifetime', view && describeLifetime(view));
  keep.checked = view?.kept ?? false;

  // A keyboard user whose button has gone would otherwise be left nowhere.
  if (hadFocus?.closest('[hidden]')) element('headline').focus();
}

async function start(): Promise<void> {
  const [[tab]] = await Promise.all([
    browser.tabs.query({ active: true, currentWindow: true }),
    preparePage(),
  ]);
  const tabId = tab?.id ?? browser.tabs.TAB_ID_NONE;

  let commands = 0;
  const command = async (kind: TabCommand): Promise<void> => {
    if (shown === undefined) return;
    commands += 1;
    render(await tell({ kind, tabId, site: shown.site }).finally(() => commands--));
  };
  for (const kind of ['allow', 'cancel', 'retry', 'forget'] as const) {
    element(kind).onclick = () => command(kind);
  }
  keep.onchange = () => command(keep.checked ? 'keep' : 'unkeep');
  element('open-lookup').onclick = () =>
    browser.tabs.create({ url: 'lookup.html' }).then(() => window.close());
  element('options').onclick = () => browser.runtime.openOptionsPage().then(() => window.close());

  const refresh = async (): Promise<void> => {
    const view = await tell({ kind: 'view', tabId }).finally(() => setTimeout(refresh, REFRESH_MS));
    // A view from before a command would undo the visitor's click for a moment.
    if (commands === 0) render(view);
  };
  await refresh();
}

void start();
