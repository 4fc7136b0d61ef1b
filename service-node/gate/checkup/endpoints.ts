/** Whether two addresses are the same place. No name is looked up, and nothing is contacted. */

import { realpathSync } from 'node:fs';
import { BlockList, isIP, isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { urlToHttpOptions } from 'node:url';
import { type Endpoint, formatEndpoint, isLoopback } from '../../common/http/endpoint.js';

/** What a connection to these arrives at. */
const ALIASES: Record<string, string> = {
  localhost: '127.0.0.1',
  '0.0.0.0': '127.0.0.1',
  '::': '::1',
};

export function endpointOf(site: URL): Endpoint {
  if (site.protocol === 'unix:') return { path: decodeURIComponent(site.pathname) };
  const port = Number(site.port || (site.protocol === 'https:' ? 443 : 80));
  return { host: urlToHttpOptions(site).hostname ?? '', port };
}

export function isWildcard(at: Endpoint): boolean {
  return 'host' in at && (at.host === '0.0.0.0' || at.host === '::');
}

/** Whether a connection to `target` arrives at `listener`. */
export function leadsTo(target: Endpoint, listener: Endpoint): boolean {
  if ('path' in target || 'path' in listener) {
    return 'path' in target && 'path' in listener && real(target.path) === real(listener.path);
  }
  if (target.port !== listener.port) return false;
  const host = plain(target.host);
  if (!isWildcard(listener)) return host === plain(listener.host);
  return listener.host === '::' || !isIPv6(host);
}

/** A wildcard listener may be behind any name, but not behind that of the site. */
export function leadsToGate(target: Endpoint, listener: Endpoint, site?: Endpoint): boolean {
  return leadsTo(target, listener) && !(site && isWildcard(listener) && leadsTo(target, site));
}

/** Whether the two may be one server that listens on several addresses, or on ports 80 and 443. */
export function mayBeOneServer(a: Endpoint, b: Endpoint): boolean {
  if ('path' in a || 'path' in b) return false;
  const isOneHost = plain(a.host) === plain(b.host) || (isOfThisHost(a) && isOfThisHost(b));
  if (a.port === b.port) return isOneHost || [a, b].some(({ host }) => isIP(plain(host)) === 0);
  return isOneHost && [a, b].every(({ port }) => port === 80 || port === 443);
}

export function isOfThisHost(at: Endpoint): boolean {
  if ('path' in at) return true;
  const host = plain(at.host);
  const family = (address: string): 'ipv4' | 'ipv6' => (isIPv6(address) ? 'ipv6' : 'ipv4');
  const own = new BlockList();
  for (const it of Object.values(networkInterfaces()).flat()) {
    if (it) own.addAddress(it.address, family(it.address));
  }
  return isLoopback(host) || own.check(host, family(host));
}

/** One spelling for `127.1`, `::ffff:127.0.0.1`, `LOCALHOST.` and their like. */
function plain(host: string): string {
  const url = `http://${formatEndpoint({ host, port: 80 })}`;
  const name = URL.canParse(url) ? new URL(url).hostname.replace(/^\[|\]$|\.$/g, '') : host;
  const [, high, low = ''] = /^::ffff:(\w{1,4}):(\w{1,4})$/.exec(name) ?? [];
  if (high !== undefined) return plain(`0x${high}${low.padStart(4, '0')}`);
  return Object.hasOwn(ALIASES, name) ? (ALIASES[name] ?? name) : name;
}

/** Follows links as far as the path exists, since the socket may not be there yet. */
function real(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return dirname(path) === path ? path : join(real(dirname(path)), basename(path));
  }
}
