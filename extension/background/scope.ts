/** Which requests the extension may act on at all. */

import { isOnion, siteOf } from '../../sdk-ts/wire/names.js';

/** The part of a `webRequest` event that says who is asking. */
interface RequestSource {
  url: string;
  method: string;
  type: string;
  tabId: number;
  originUrl?: string | undefined;
  documentUrl?: string | undefined;
  frameAncestors?: { url: string }[] | undefined;
}

export function onionSiteOf(url: string | undefined): string | undefined {
  if (url === undefined || !URL.canParse(url)) return undefined;
  const { protocol, hostname, host } = new URL(url);
  return /^https?:$/.test(protocol) && isOnion(hostname) ? siteOf(host) : undefined;
}

/**
 * The onion site that the request is for, provided that the tab shows that site and no other has a
 * hand in the request. So a page that embeds a site can neither spend its tokens nor see them used.
 */
export function siteInScope(request: RequestSource): string | undefined {
  const site = onionSiteOf(request.url);
  if (site === undefined || request.tabId < 0) return undefined;
  const isOwn = (url: string | undefined): boolean => onionSiteOf(url) === site;

  if (request.type === 'main_frame') {
    // Anyone may link to a site. A foreign form carries no pass, and would cost a token each time.
    return request.method === 'GET' || isOwn(request.originUrl) ? site : undefined;
  }
  const frames = request.frameAncestors?.map(({ url }) => url) ?? [];
  return [request.documentUrl, request.originUrl, ...frames].every(isOwn) ? site : undefined;
}
