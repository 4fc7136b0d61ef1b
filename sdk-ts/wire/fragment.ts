/** Addresses of directories and relays, which say after `#` whom to trust. */

import { PosternError } from '../errors.js';

const MAX_OTHERS = 7;

/** As with curl, `http://` may be left out. `what` names it in the error. */
export function bareOrigin(place: string | URL, what: string): URL {
  const text = String(place).trim();
  const full = /^[^/?#]*:\/\//.test(text) ? text : `http://${text}`;
  const url = URL.canParse(full) ? new URL(full) : undefined;
  if (url === undefined || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`) {
    throw invalid(`${what} is an http or https URL with no path`);
  }
  return url;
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

export function invalid(message: string): PosternError {
  return new PosternError('invalid-argument', message);
}
