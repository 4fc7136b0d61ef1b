/**
 * Who is behind a request. Any page can send a tab to an allowed site, as often as it likes and at
 * the worst address it knows. So all that follows from a link is rationed, and counts for nothing
 * against the visitor's own requests.
 */

import { valuesOf } from '../own-requests.js';
import { onionSiteOf } from './scope.js';
import type { TabRecord } from './tabs.js';

type Request = Pick<
  browser.webRequest._OnBeforeSendHeadersDetails,
  'type' | 'url' | 'originUrl' | 'requestHeaders'
>;

export interface Cause {
  /** `button` is the reload that the visitor asked of the extension. */
  by: 'button' | 'visitor' | 'link';
  /** Where the visitor clicked to load a page, if they did. A reload counts as its page's link. */
  click?: 'on-site' | 'elsewhere' | undefined;
}

/** `tab` is the tab's record if it shows the same site. `isDiverted` if another site redirected here. */
export function causeOf(request: Request, tab: TabRecord | undefined, isDiverted: boolean): Cause {
  const { type, url, originUrl, requestHeaders = [] } = request;
  if (type !== 'main_frame') return { by: tab && !tab.isLinked ? 'visitor' : 'link' };
  if (tab?.isReloading) return { by: 'button' };

  const [fetchSite] = valuesOf(requestHeaders, 'sec-fetch-site');
  const isClick = valuesOf(requestHeaders, 'sec-fetch-user').includes('?1');
  // A sandboxed page has no origin, and then only `Sec-Fetch-Site` tells it from the address bar.
  const isForeign = originUrl !== undefined && onionSiteOf(originUrl) !== onionSiteOf(url);
  if (isForeign || isDiverted || fetchSite === 'cross-site')
    return { by: 'link', click: isClick ? 'elsewhere' : undefined };
  if (!tab?.isLinked || !fetchSite?.startsWith('same-')) return { by: 'visitor' };
  // What the linked page loads by itself is the link's doing, and so is another try at it.
  if (!isClick) return { by: 'link' };
  return tab.state === 'page-refused' ? { by: 'link', click: 'on-site' } : { by: 'visitor' };
}

/** Whether the visitor clicked on the site's own page, or reloaded the tab in front. */
export async function isWanted({ click }: Cause, tabId: number, url: string): Promise<boolean> {
  if (click !== 'elsewhere') return click === 'on-site';
  const tab = await browser.tabs.get(tabId).catch(() => undefined);
  return tab?.active === true && tab.url === url;
}
