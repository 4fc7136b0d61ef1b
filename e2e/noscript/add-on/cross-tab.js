// Cross-tab identity protection. Tabs that opened one another form a group. While a tab of the
// group shows another site, page loads go without the visitor's identity.

const { tabs, webNavigation, webRequest } = browser;
const PAGES = { urls: ['*://*/*'], types: ['main_frame'] };
const IDENTITY = /^(cookie|authorization)$/i;

/** By tab id. The tabs of a group share one set. */
const groups = new Map();
/** The latest hop of each page load, by request id. */
const hops = new Map();

function groupOf(tabId) {
  if (!groups.has(tabId)) groups.set(tabId, new Set([tabId]));
  return groups.get(tabId);
}

function join(tabId, openerId) {
  if (openerId === undefined) return;
  const group = groupOf(openerId);
  for (const member of groupOf(tabId)) groups.set(member, group.add(member));
}

function leave(tabId) {
  groupOf(tabId).delete(tabId);
  groups.delete(tabId);
}

function siteOf(url) {
  return /^https?:/.test(url) ? new URL(url).hostname.split('.').slice(-2).join('.') : undefined;
}

/** What the visitor did to cause the load, if it is one of the three things that are trusted. */
function visitorsAct({ url, requestHeaders }, tab) {
  const header = (wanted) =>
    requestHeaders.find(({ name }) => name.toLowerCase() === wanted)?.value;
  if (header('sec-fetch-user') !== '?1') return undefined;
  const from = header('sec-fetch-site');
  if (from === 'none') return 'typed';
  if (from === 'same-origin' || from === 'same-site') return 'same-site';
  return tab.active && tab.url === url ? 'reload' : undefined;
}

async function beforeSend(request) {
  const { requestId, tabId, url, originUrl, requestHeaders } = request;
  const hop = { url };
  const isLoop = hops.get(requestId)?.url === url;
  hops.set(requestId, hop);
  if (isLoop) return {};

  const open = await tabs.query({});
  const tab = open.find(({ id }) => id === tabId);
  if (tab === undefined) return {};
  const act = visitorsAct(request, tab);
  if (act) {
    // A link into a new tab keeps that tab in the group.
    hop.leavesGroup = act !== 'same-site' || originUrl === tab.url;
    return {};
  }
  const others = open.filter(({ id }) => id !== tabId && groupOf(tabId).has(id));
  hop.isAnonymous = others.some((other) => ![undefined, siteOf(url)].includes(siteOf(other.url)));
  if (!hop.isAnonymous) return {};
  return { requestHeaders: requestHeaders.filter(({ name }) => !IDENTITY.test(name)) };
}

function headersReceived({ requestId, responseHeaders }) {
  if (!hops.get(requestId)?.isAnonymous) return {};
  return { responseHeaders: responseHeaders.filter(({ name }) => !/^set-cookie$/i.test(name)) };
}

function ended({ requestId, tabId }) {
  if (hops.get(requestId)?.leavesGroup) leave(tabId);
  hops.delete(requestId);
}

tabs.onCreated.addListener(({ id, openerTabId }) => join(id, openerTabId));
tabs.onRemoved.addListener(leave);
webNavigation.onCreatedNavigationTarget.addListener(({ tabId, sourceTabId }) =>
  join(tabId, sourceTabId),
);
webRequest.onBeforeSendHeaders.addListener(beforeSend, PAGES, ['blocking', 'requestHeaders']);
webRequest.onHeadersReceived.addListener(headersReceived, PAGES, ['blocking', 'responseHeaders']);
webRequest.onResponseStarted.addListener(ended, PAGES);
webRequest.onErrorOccurred.addListener(ended, PAGES);
