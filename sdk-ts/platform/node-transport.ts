/** `fetch` for Node, with what a browser would bring: a proxy, and somewhere to keep the pass. */

import { carriesToken, withoutGateCookies } from '../client/gate-cookies.js';
import { lazy } from '../common/lazy.js';
import { PosternError } from '../errors.js';
import { isIssuance, type SocketTransport } from '../net/transport.js';
import { isPassPair, passIn } from '../wire/pass-cookie.js';
import { isOnion } from '../wire/site.js';

/** A site can redirect to any number of subdomains. */
const MAX_PASSES = 64;

export function createNodeTransport(socks: string | undefined): SocketTransport {
  const proxy = socks === undefined ? undefined : parseProxy(socks);
  // Loaded late, because importing undici installs a global dispatcher.
  const loadTunnel = lazy(async () => {
    if (proxy === undefined) return undefined;
    return (await import('./socks.js')).socksTunnel(proxy);
  });
  const passes = new Map<string, string>();

  function keepFromDns({ hostname }: URL): void {
    if (proxy !== undefined || !isOnion(hostname)) return;
    throw new PosternError(
      'needs-proxy',
      `${hostname} is an onion address: give Tor's SOCKS port, usually 127.0.0.1:9050`,
    );
  }

  /** Without a proxy all transports share Node's connections, which would tie issuance to a visit. */
  async function dispatcherFor(url: URL): Promise<object | undefined> {
    if (proxy !== undefined || !isIssuance(url)) return (await loadTunnel())?.dispatcher;
    return (await import('./fresh-connection.js')).freshConnections;
  }

  return {
    // Node's fetch would follow a redirect to an onion name straight into DNS.
    followsRedirects: false,
    hasOwnCookies: true,

    async send(url, init) {
      keepFromDns(url);
      const usesCookies = init.credentials !== 'omit';
      const headers = new Headers(init.headers);
      if (carriesToken(headers)) {
        if (usesCookies) passes.delete(url.origin);
        const own = withoutGateCookies(headers.get('cookie') ?? '');
        if (own === '') headers.delete('cookie');
        else headers.set('cookie', own);
      }
      const pass = usesCookies ? passes.get(url.origin) : undefined;
      if (pass !== undefined) headers.set('cookie', withPass(headers.get('cookie'), pass));

      const dispatcher = await dispatcherFor(url);
      const options = { ...init, headers, redirect: 'manual', ...(dispatcher && { dispatcher }) };
      const response = await fetch(url, options as RequestInit);

      const newPass = usesCookies ? passIn(response.headers.getSetCookie())?.pair : undefined;
      if (newPass !== undefined) passes.set(url.origin, newPass);
      for (const oldest of passes.keys()) if (passes.size > MAX_PASSES) passes.delete(oldest);
      return response;
    },

    async openSocket(url) {
      keepFromDns(url);
      return (await import('./node-socket.js')).openNodeSocket(url, await loadTunnel());
    },
  };
}

function withPass(cookies: string | null, pass: string): string {
  const others = cookies?.split(/;\s*/).filter((pair) => !isPassPair(pair)) ?? [];
  return [...others, pass].join('; ');
}

function parseProxy(socks: string): { host: string; port: number } {
  const [, ipv6, name, digits] =
    /^(?:socks5h?:\/\/)?(?:\[([0-9a-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(socks) ?? [];
  const [host, port] = [ipv6 ?? name, Number(digits)];
  if (host === undefined || isOnion(host) || port < 1 || port > 65_535) {
    throw new PosternError('invalid-argument', 'the SOCKS proxy must be given as HOST:PORT');
  }
  return { host, port };
}
