/** One request, and what the gate reads from it. */

import type { IncomingMessage, ServerResponse } from 'node:http';
import { HEADERS, NO_TOKEN, siteOf } from '../../../sdk-ts/wire/names.js';
import { isTokenAuthorization, parseAuthorization } from '../../../sdk-ts/wire/token.js';
import { headerOf } from '../../common/http/request.js';
import type { Pass } from '../pass.js';
import type { Kind } from '../policy/job.js';
import { badRequest, type Refusal } from '../refusal.js';
import { comesFromAnotherOrigin } from './origins.js';
import { isPageLoad } from './page-loads.js';

export interface Visit {
  request: IncomingMessage;
  response: ServerResponse;
  /** The site that the `Host` header names. Empty if it names none. */
  site: string;
  /** The `Set-Cookie` header for a pass that is new or renewed. Every response delivers it. */
  newPass?: string;
  /** The gate's other `Set-Cookie` headers for the response, by name. */
  cookies?: Record<string, string>;
  /** The id of a genuine pass that it showed, which has lately expired. */
  lapsedPass?: string;
  /** The pass of the access key that it came with. */
  access?: Pass | undefined;
  hasBadKey?: boolean;
  /** The pass that it was admitted on. */
  pass?: Pass | undefined;
  /** When the cookie expires that showed the pass. */
  cookieExpires?: number;
  hasSpentToken?: boolean;
  /** It was served last for want of a pass, and the response says so. */
  needsToken?: boolean;
  /** Ends what is open for it at the site. */
  cut?: () => void;
}

/** Decides the form of a refusal. */
type Audience = 'navigation' | 'script' | 'other';

const VISIBLE_ASCII = /^[!-~]+$/;
const FILE = /^(image\/|text\/css)/;
const FILE_DESTINATIONS = new Set(['script', 'style', 'font', 'image']);

export function visitOf(request: IncomingMessage, response: ServerResponse): Visit {
  return { request, response, site: siteOf(request.headers.host ?? '') ?? '' };
}

/** Refuses what the gate and the site could read in two ways (RFC 9112, sections 3.2 and 6.1). */
export function checkForm({ request, site }: Visit): Refusal | undefined {
  const { url = '', method, headers, rawHeaders, httpVersion } = request;
  const hosts = rawHeaders.filter(
    (name, at) => at % 2 === 0 && name.length === 4 && name.toLowerCase() === 'host',
  );
  if (site === '' || hosts.length !== 1) return badRequest('it needs one valid Host header');
  const isPath = url.startsWith('/') || (url === '*' && method === 'OPTIONS');
  if (!isPath) return badRequest('its target must be a path');
  // Node's parser sees to this, but a front server's check may pass on any byte.
  if (!VISIBLE_ASCII.test(url)) return badRequest('its target must be percent-encoded');
  const { 'transfer-encoding': coding, expect } = headers;
  const isChunked = coding?.toLowerCase() === 'chunked';
  if (coding !== undefined && !isChunked) return badRequest('the only transfer coding is chunked');
  if (isChunked && httpVersion === '1.0') return badRequest('HTTP/1.0 has no chunks');
  if (expect && expect.toLowerCase() !== '100-continue') {
    return badRequest('the only expectation is 100-continue');
  }
  return undefined;
}

/** Sends 100 Continue if the visitor waits for it. HTTP/1.0 has none (RFC 9110, section 10.1.1). */
export function inviteBody({ request, response }: Visit): void {
  if (request.headers.expect && request.httpVersion === '1.1') response.writeContinue();
}

export function tokenIn(request: IncomingMessage): string | undefined {
  const { authorization = '' } = request.headers;
  if (isTokenAuthorization(authorization)) return parseAuthorization(authorization);
  const token = headerOf(request, HEADERS.token);
  return token === NO_TOKEN ? undefined : token;
}

export function audienceOf(request: IncomingMessage): Audience {
  if (isPageLoad(request.headers)) return 'navigation';
  return request.headers['sec-fetch-mode'] !== undefined || knowsTokens(request)
    ? 'script'
    : 'other';
}

export function kindOf(request: IncomingMessage): Kind {
  const { method, headers } = request;
  if (audienceOf(request) === 'navigation') {
    // The challenge page cannot send such a form again.
    const isForeignForm = method !== 'GET' && method !== 'HEAD' && comesFromAnotherOrigin(request);
    return isForeignForm ? 'fetch' : 'page';
  }
  if (knowsTokens(request)) return 'client';
  const mode = headers['sec-fetch-mode'];
  if (mode === 'no-cors' || FILE.test(headers.accept ?? '')) return 'file';
  if (FILE_DESTINATIONS.has(String(headers['sec-fetch-dest']))) return 'file';
  return (mode ?? headers.referer ?? headers.origin) === undefined ? 'other' : 'fetch';
}

export function knowsTokens({ headers }: IncomingMessage): boolean {
  return HEADERS.token in headers || isTokenAuthorization(headers.authorization ?? '');
}
