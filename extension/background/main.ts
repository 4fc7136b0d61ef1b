/** The background page. Listeners are added at once, since Firefox wakes the page only for those. */

import type { Message } from '../messages.js';
import { isOwnRequest, withoutIdentifiers, withPassShown } from '../own-requests.js';
import { ONION_SITES } from '../settings.js';
import { coalesce } from '../timers.js';
import { ChallengeHandler } from './challenge-handler.js';
import { Controls } from './controls.js';
import { watchPass } from './pass-watch.js';
import { RequestLog } from './request-log.js';
import { onionSiteOf } from './scope.js';
import { SiteRegistry } from './site-registry.js';
import { type TabRecord, Tabs } from './tabs.js';
import { followLanguage, paint } from './toolbar.js';

const { action, runtime, webRequest } = browser;
const onions = { urls: [ONION_SITES] };

const loaded = Promise.all([
  SiteRegistry.load(onSiteChange),
  Tabs.load(onTabChange),
  RequestLog.load(),
]).then(([sites, tabs, log]) => ({
  sites,
  tabs,
  challengeHandler: new ChallengeHandler(sites, tabs, log),
  controls: new Controls(sites, tabs),
}));

function repaint(tabId: number): void {
  coalesce(`paint ${tabId}`, async () => paint(tabId, await (await loaded).controls.view(tabId)));
}

async function onSiteChange(site: string): Promise<void> {
  for (const tabId of (await loaded).tabs.showing(site)) repaint(tabId);
}

/** Work for a site ends when the visitor has left it. */
async function onTabChange(tabId: number, before: TabRecord | undefined): Promise<void> {
  const { sites, tabs } = await loaded;
  if (before && tabs.showing(before.site).length === 0) sites.active(before.site)?.interrupt();
  repaint(tabId);
}

webRequest.onBeforeRequest.addListener(
  async (request) => (await loaded).challengeHandler.beforeRequest(request),
  onions,
  ['blocking'],
);

webRequest.onBeforeSendHeaders.addListener(
  (request) =>
    isOwnRequest(request)
      ? { requestHeaders: withoutIdentifiers(request) }
      : loaded.then(({ challengeHandler }) => challengeHandler.beforeSend(request)),
  onions,
  ['blocking', 'requestHeaders'],
);

webRequest.onSendHeaders.addListener(
  (request) => void loaded.then(({ challengeHandler }) => challengeHandler.sent(request)),
  onions,
  ['requestHeaders'],
);

webRequest.onHeadersReceived.addListener(
  (request) => loaded.then(({ challengeHandler }) => challengeHandler.limitCookies(request)),
  onions,
  ['blocking', 'responseHeaders'],
);

webRequest.onHeadersReceived.addListener(
  (request) =>
    isOwnRequest(request)
      ? { responseHeaders: withPassShown(request.responseHeaders) }
      : loaded.then(({ challengeHandler }) => challengeHandler.headersReceived(request)),
  onions,
  ['blocking', 'responseHeaders'],
);

const onHopEnded = async (request: { requestId: string }): Promise<void> =>
  (await loaded).challengeHandler.hopEnded(request);
webRequest.onResponseStarted.addListener(onHopEnded, onions);
webRequest.onBeforeRedirect.addListener(onHopEnded, onions);

const onFinished = async (request: { requestId: string }): Promise<void> =>
  (await loaded).challengeHandler.finished(request);
webRequest.onCompleted.addListener(onFinished, onions);
webRequest.onErrorOccurred.addListener(onFinished, onions);

async function onTabUpdated(
  tabId: number,
  { status }: browser.tabs._OnUpdatedChangeInfo,
  { url }: browser.tabs.Tab,
): Promise<void> {
  const { tabs } = await loaded;
  const [tab, site] = [tabs.get(tabId), onionSiteOf(url)];
  if (status === 'complete' && tab?.site !== site) {
    // The tab has left for another site, or come back through its history with no request.
    const origin = site && url && new URL(url).origin;
    tabs.set(tabId, origin ? { site, origin, state: 'no-gate' } : undefined);
  }
  // Firefox resets a tab's button whenever it navigates.
  if (tab) repaint(tabId);
}

try {
  browser.tabs.onUpdated.addListener(onTabUpdated, { properties: ['status', 'url'] });
} catch {
  // Firefox for Android takes no filter, which only saves needless wakings.
  browser.tabs.onUpdated.addListener(onTabUpdated);
}

browser.tabs.onRemoved.addListener(async (tabId) => (await loaded).tabs.set(tabId, undefined));

// Reaches us only while the button asks for consent. The popup then opens, to show the progress.
action.onClicked.addListener(async ({ id: tabId }) => {
  if (tabId === undefined) return;
  void action.setPopup({ tabId, popup: null });
  action.openPopup().catch(() => {});
  const { tabs, controls } = await loaded;
  const site = tabs.get(tabId)?.site;
  if (site) await controls.handle({ kind: 'allow', tabId, site });
});

followLanguage(repaint);
webRequest.onResponseStarted.addListener(watchPass, onions, ['responseHeaders']);
webRequest.onBeforeRedirect.addListener(watchPass, onions, ['responseHeaders']);

// Only the extension's own pages can send these: it has no content script.
runtime.onMessage.addListener(async (message: Message) => (await loaded).controls.handle(message));

runtime.onInstalled.addListener(async () => {
  if (!(await browser.extension.isAllowedIncognitoAccess())) await runtime.openOptionsPage();
});
