/** What a request says of the page that made it. Anybody can claim this, so it earns little. */

import { siteOf } from '../../../sdk-ts/wire/names.js';
import type { Visit } from './visit.js';

const AUTHORITY = /^https?:\/\/([^/?#]+)/;

/** Browsers send no `Sec-Fetch-Site` to what they deem insecure. */
export function comesFromOwnPage({ request, site }: Visit): boolean {
  const { origin, referer, 'sec-fetch-site': relation } = request.headers;
  if (relation !== undefined) return relation === 'same-origin' || relation === 'same-site';
  return siteOf(AUTHORITY.exec(origin ?? referer ?? '')?.[1] ?? '') === site;
}

export function comesFromBrowser(visit: Visit): boolean {
  return 'sec-fetch-site' in visit.request.headers || comesFromOwnPage(visit);
}
