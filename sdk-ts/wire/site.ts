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
