/**
 * A request can name its host in the target, or under HTTP/1.0 not at all. Both are put in the usual
 * form before anything reads them, so that the gate and the site judge the same request.
 */

import type { IncomingMessage, ServerResponse } from 'node:http';
import { siteOf } from '../../../sdk-ts/wire/names.js';
import { isLoopback } from '../../common/http/endpoint.js';
import type { Settings } from '../settings/schema.js';
import { discardBody } from './respond.js';

/** It says nothing about the gate, and anyone could send it. */
export const NO_NAME = 'localhost';

const ABSOLUTE = /^https?:\/\/([^/?#]*)\/?(.*)$/is;

/** The target's host wins over `Host` (RFC 9112, section 3.2.2). One that is not valid is left to be refused. */
export function resolveTarget(request: IncomingMessage): void {
  const { url = '', headers } = request;
  if (url.startsWith('/')) return;
  const [, host = '', rest] = ABSOLUTE.exec(url) ?? [];
  if (siteOf(host) === undefined) return;
  request.url = `/${rest}`;
  if (headers.host !== undefined || isNameless(request)) setHost(request, host);
}

export function isNameless({ headers, httpVersion }: IncomingMessage): boolean {
  return headers.host === undefined && httpVersion === '1.0';
}

/**
 * Gives a nameless request the name of the gate's one site only where its visitors come in. Anywhere
 * else, a redirect or a challenge would tell a scanner that name. Returns false if it stays nameless.
 */
export function supplyName(
  request: IncomingMessage,
  { site, onion }: Pick<Settings, 'site' | 'onion'>,
): boolean {
  if (!isNameless(request)) return true;
  // A Unix socket has no address.
  const { localAddress = NO_NAME } = request.socket;
  if (site !== undefined && (onion || !isLoopback(localAddress))) return false;
  setHost(request, site ?? NO_NAME);
  return true;
}

/** For one that stays nameless: a load balancer learns that the gate is up, and nobody learns more. */
export function answerNameless(response: ServerResponse): void {
  discardBody(response.req);
  response
    .writeHead(response.req.method === 'OPTIONS' ? 200 : 421, { 'content-length': '0' })
    .end();
}

export function setHost({ headers, rawHeaders }: IncomingMessage, host: string): void {
  const at = rawHeaders.findIndex((name, at) => at % 2 === 0 && name.toLowerCase() === 'host');
  if (at === -1) rawHeaders.push('Host', host);
  else rawHeaders[at + 1] = host;
  headers.host = host;
}
