import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { urlToHttpOptions } from 'node:url';
import type { Endpoint } from '../../common/http/endpoint.js';

export function endpointOf(site: URL): Endpoint {
  if (site.protocol === 'unix:') return { path: decodeURIComponent(site.pathname) };
  const port = Number(site.port || (site.protocol === 'https:' ? 443 : 80));
  return { host: urlToHttpOptions(site).hostname ?? '', port };
}

export function isWildcard(at: Endpoint): boolean {
  return 'host' in at && (at.host === '0.0.0.0' || at.host === '::');
}

/** Whether a connection to `target` arrives at `listener`. No name is looked up. */
export function leadsTo(target: Endpoint, listener: Endpoint): boolean {
  if ('path' in target || 'path' in listener) {
    return 'path' in target && 'path' in listener && real(target.path) === real(listener.path);
  }
  const [from, to] = [target, listener].map(({ host }) =>
    host.toLowerCase().replace(/^localhost$/, '127.0.0.1'),
  );
  return target.port === listener.port && (from === to || isWildcard(listener));
}

/** Such as /run for /var/run. The socket itself may not be there yet. */
function real(path: string): string {
  try {
    return join(realpathSync(dirname(path)), basename(path));
  } catch {
    return path;
  }
}
