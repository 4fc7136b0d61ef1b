/** `fetch` for Node, with what a browser would bring: a proxy, and somewhere to keep the pass. */

import { lru } from 'tiny-lru';
import { lazy } from '../common/async.js';
import { invalid, PosternError } from '../errors.js';
import { type Address, parseHostPort } from '../net/address.js';
import { isIssuance, type SocketTransport } from '../net/transport.js';
import { cookieRemover, passIn, withoutGateCookies } from '../wire/cookies.js';
import { isOnion, PASS_COOKIE } from '../wire/names.js';
import { carriesToken } from '../wire/token.js';

/** A site can redirect to any number of subdomains. */
const MAX_PASSES = 64;
const withoutPass = cookieRemover(PASS_COOKIE);

export function createNodeTransport(socks: string | undefined): SocketTransport {
  const proxy = socks === undefined ? undefined : parseProxy(socks);
  // Loaded late, because importing undici installs a global dispatcher.
  const loadTunnel = lazy(async () => {
    if (proxy === undefined) return undefined;
    return (await import('./dispatchers.js')).socksTunnel(proxy);
  });
  const passes = lru<string>(MAX_PASSES);

  function preventDnsLeak({ hostname }: URL): void {
    if (proxy !== undefined || !isOnion(hostname)) return;
    const message = `${hostname} is an onion address: give Tor's SOCKS port, usually 127.0.0.1:9050`;
    throw new PosternError('needs-proxy', message);
  }

  /** Without a proxy all transports share Node's connections, which would tie issuance to a visit. */
  async function dispatcherFor(url: URL): Promise<object | undefined> {
    if (proxy !== undefined || !isIssuance(url)) return (await loadTunnel())?.dispatcher;
    return (await import('./dispatchers.js')).freshConnections;
  }

  return {
    // Node's fetch would follow a redirect to an onion name straight into DNS.
    followsRedirects: false,
    hasOwnCookies: true,

    async send(url, init) {
      preventDnsLeak(url);
      const usesCookies = init.credentials !== 'omit';
      const headers = new Headers(init.headers);
      const hasToken = carriesToken(headers);
      if (hasToken && usesCookies) passes.delete(url.origin);
      const pass = usesCookies ? passes.get(url.origin) : undefined;
      if (hasToken || pass !== undefined) {
        const strip = hasToken ? withoutGateCookies : withoutPass;
        const cookies = [strip(headers.get('cookie') ?? ''), pass].filter(Boolean);
        if (cookies.length > 0) headers.set('cookie', cookies.join('; '));
        else headers.delete('cookie');
      }

      const dispatcher = await dispatcherFor(url);
      const options = { ...init, headers, redirect: 'manual', ...(dispatcher && { dispatcher }) };
      const response = await fetch(url, options as RequestInit);

      const newPass = usesCookies ? passIn(response.headers.getSetCookie())?.pair : undefined;
      if (newPass !== undefined) passes.set(url.origin, newPass);
      return response;
    },

    async openSocket(url) {
      preventDnsLeak(url);
      return (await import('./node-socket.js')).openNodeSocket(url, await loadTunnel());
    },
  };
}

function parseProxy(socks: string): Address {
  const proxy = parseHostPort(String(socks).replace(/^socks5h?:\/\//i, ''));
  if (proxy && proxy.port > 0 && !isOnion(proxy.host)) return proxy;
  throw invalid('the SOCKS proxy must be given as HOST:PORT');
}
