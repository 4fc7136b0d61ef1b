/** The routes, headers and media types that gate and client share, and a site's name. */

export const GATE_PREFIX = '/.well-known/postern/';

export const ROUTES = {
  directory: '/.well-known/private-token-issuer-directory',
  work: `${GATE_PREFIX}work`,
  issue: `${GATE_PREFIX}issue`,
  pass: `${GATE_PREFIX}pass`,
} as const;

export const HEADERS = {
  token: 'postern-token',
  work: 'postern-work',
  grant: 'postern-grant',
  refusal: 'postern-refusal',
  need: 'postern-need',
  access: 'postern-access',
} as const;

export const MEDIA_TYPES = {
  directory: 'application/private-token-issuer-directory',
  singleRequest: 'application/private-token-request',
  singleResponse: 'application/private-token-response',
  batchRequest: 'application/private-token-amortized-batch-request',
  batchResponse: 'application/private-token-amortized-batch-response',
} as const;

export const PASS_COOKIE = 'postern';
export const MEMBER_COOKIE = 'postern-member';
export const ACCESS_COOKIE = 'postern-access';
export const TICKET_COOKIE = 'postern-ticket';
/** Shows that cookies work. It is the same for everyone, and unlike the ticket covers every path. */
export const MARK_COOKIE = 'postern-waiting';
/** The language that a visitor chose on one of the gate's pages. */
export const LANGUAGE_COOKIE = 'postern-language';

/** Sent in place of a token to say "I could answer a challenge". */
export const NO_TOKEN = 'none';

/** A `Content-Type` without its parameters. */
export function mediaTypeOf(contentType: string | null | undefined): string {
  return (contentType ?? '').replace(/;.*/s, '').trim().toLowerCase();
}

const HOST = /^([a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\])\.?(?::(\d{1,5}))?$/;
const MAX_HOST_LENGTH = 260;

export function isOnion(hostname: string): boolean {
  return /(^|\.)onion\.*$/i.test(hostname);
}

/**
 * The name that tokens are bound to, from a URL's host or a `Host` header: an onion address
 * without subdomain or port, or else host and port. Ports 80 and 443 are left out, as URLs do.
 */
export function siteOf(host: string): string | undefined {
  const [, name, port] = (host.length <= MAX_HOST_LENGTH && HOST.exec(host.toLowerCase())) || [];
  if (name === undefined) return undefined;
  if (isOnion(name)) return name.split('.').slice(-2).join('.');
  return port === undefined || port === '80' || port === '443' ? name : `${name}:${port}`;
}
