/** Addresses as people type them. Those of directories and relays say after `#` whom to trust. */

import { invalid } from '../errors.js';

export interface Address {
  host: string;
  port: number;
}

const MAX_OTHERS = 7;

/** `HOST:PORT` or `[IPV6]:PORT`. */
export function parseHostPort(text: string): Address | undefined {
  const [, ipv6, host = ipv6, port] =
    /^(?:\[([0-9a-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(text) ?? [];
  return host === undefined || Number(port) > 65_535 ? undefined : { host, port: Number(port) };
}

/** An http or https URL. As with curl, `http://` may be left out. */
export function parseHttpUrl(typed: string): URL | undefined {
  const text = typed.trim();
  const full = /^[^/?#]*:\/\//.test(text) ? text : `http://${text}`;
  return /^https?:/i.test(full) && URL.canParse(full) ? new URL(full) : undefined;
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
