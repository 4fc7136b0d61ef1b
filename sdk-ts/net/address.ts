/** Addresses as people type them. Those of directories and relays say after `#` whom to trust. */

import { unwrapped } from '../common/pasted.js';
import { invalid } from '../errors.js';

export interface Address {
  host: string;
  port: number;
}

const MAX_OTHERS = 7;
/** Stray punctuation around an onion address. With no path, none of it can belong to the URL. */
const AROUND_ONION = /^[^\w\s]{0,8}((?:https?:\/\/)?\w[\w.-]*\.onion(?::\d+)?)[^\w\s/?#]{0,8}$/i;

/** `HOST:PORT` or `[IPV6]:PORT`. */
export function parseHostPort(text: string): Address | undefined {
  const [, ipv6, host = ipv6, port] =
    /^(?:\[([0-9a-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(text) ?? [];
  return host === undefined || Number(port) > 65_535 ? undefined : { host, port: Number(port) };
}

/** An http or https URL. As with curl, `http://` may be left out. */
export function parseHttpUrl(typed: string): URL | undefined {
  const text = unwrapped(typed).replace(AROUND_ONION, '$1');
  const full = /^[^/?#]*:\/\//.test(text) ? text : `http://${text}`;
  if (!/^https?:/i.test(full) || !URL.canParse(full)) return undefined;
  const url = new URL(full);
  // As they stand, neither would count as an onion name, and DNS would be asked for it.
  if (/^[a-z2-7]{56}$/.test(url.hostname)) url.hostname += '.onion';
  return /\.onion[^\w.-]|[a-z2-7]{56}[^\w.-]/.test(url.hostname) ? undefined : url;
}

/** `what` names it in the error. */
export function bareOrigin(place: string | URL, what: string): URL {
  const url = parseHttpUrl(String(place));
  if (url && url.href === `${url.origin}/`) return url;
  throw invalid(`${what} is an http or https URL with no path`);
}

export function onlyThese(parameters: URLSearchParams, names: readonly string[]): void {
  if (![...parameters.keys()].every((name) => names.includes(name))) {
    throw invalid(`after # only these go together: ${names.join(', ')}`);
  }
}

/** `first`, and then each `or`. */
export function withOthers(first: URL, parameters: URLSearchParams, what: string): URL[] {
  const others = parameters.getAll('or').map((place) => bareOrigin(place, what));
  if (others.length > MAX_OTHERS) throw invalid(`or may be given ${MAX_OTHERS} times`);
  return [first, ...others];
}

export function hexadecimal(parameters: URLSearchParams, name: string): string {
  const value = parameters.getAll(name).join();
  if (/^[0-9a-f]{64}$/i.test(value)) return value.toLowerCase();
  throw invalid(`${name} must be given once, as 64 hexadecimal digits`);
}
