/** `fetch` for Node, with what a browser would bring: a proxy, and somewhere to keep the pass. */

import { lru } from 'tiny-lru';
import { lazy } from '../common/async.js';
import { invalid, PosternError } from '../errors.js';
import { type Address, parseHostPort } from '../net/address.js';
import { isIssuance, type PassSlot, type SocketTransport } from '../net/transport.js';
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
  const passes = lru<PassSlot>(MAX_PASSES);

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

    async send(url, { passSlot, ...init }) {
      preventDnsLeak(url);
      const usesCookies = init.credentials !== 'omit';
      const headers = new Headers(init.headers);
      const hasToken = carriesToken(headers);
      // A token starts a new slot, so a late renewal of the old pass cannot displace the new one.
      const kept = usesCookies && !hasToken ? passes.get(url.origin) : undefined;
      const slot = passSlot ?? kept ?? {};
      if (usesCookies && (hasToken || passSlot)) passes.set(url.origin, slot);
      const pass = slot.pass?.pair;
      if (hasToken || pass !== undefined) {
        const strip = hasToken ? withoutGateCookies : withoutPass;
        const cookies = [strip(headers.get('cookie') ?? ''), pass].filter(Boolean);
        if (cookies.length > 0) headers.set('cookie', cookies.join('; '));
        else headers.delete('cookie');
      }

      const dispatcher = await dispatcherFor(url);
      const options = { ...init, headers, redirect: 'manual', ...(dispatcher && { dispatcher }) };
      const response = await fetch(url, options as RequestInit);

      const delivered = usesCookies ? passIn(response.headers.getSetCookie()) : undefined;
      if (delivered !== undefined) {
        slot.pass = delivered;
        if (!passes.has(url.origin)) passes.set(url.origin, slot);
      }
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
