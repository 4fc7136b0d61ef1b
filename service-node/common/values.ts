/** Parsers for the values of flags. Each error says what would have been right. */

import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../../sdk-ts/errors.js';
import { type Directory, hiddenKeyOf, parseDirectory } from '../../sdk-ts/lookup/directory-url.js';
import { MAX_PERIOD_MINUTES, PUBLIC_PERIOD_MINUTES } from '../../sdk-ts/onion/periods.js';
import { isOnion } from '../../sdk-ts/wire/site.js';
import { isTokenType, RISTRETTO255, type TokenType } from '../../sdk-ts/wire/token.js';
import type { ControlAddress } from '../tor/control.js';
import { type Endpoint, MAX_SOCKET_PATH_BYTES } from './http/endpoint.js';

export interface Address {
  host: string;
  port: number;
}

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
  };
}

export function hex32(text: string): string {
  if (/^[0-9a-f]{64}$/i.test(text)) return text.toLowerCase();
  throw new InvalidArgumentError('It must be 64 hexadecimal digits.');
}

/** A bare port means loopback. */
export function address(text: string): Address {
  const [, ipv6, name, port] = /^(?:(?:\[([0-9a-f:.]+)\]|([\w.-]+)):)?(\d{1,5})$/i.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535) {
    throw new InvalidArgumentError('It must be HOST:PORT, such as 127.0.0.1:8080.');
  }
  return { host: ipv6 ?? name ?? '127.0.0.1', port: Number(port) };
}

/** As with curl, `http://` may be left out. */
export function httpUrl(text: string): URL {
  const full = /^[^/?#]*:\/\//.test(text) ? text.trim() : `http://${text.trim()}`;
  const url = URL.canParse(full) ? new URL(full) : undefined;
  if (url === undefined || !/^https?:$/.test(url.protocol)) {
    throw new InvalidArgumentError('It must be an http or https URL.');
  }
  return url;
}

/** Only its form: tor says whether it has such a service. */
export function onionAddress(text: string): string {
  const name = /^(?:https?:\/\/)?([a-z2-7]{56})(?:\.onion)?\/?$/.exec(
    text.trim().toLowerCase(),
  )?.[1];
  if (name !== undefined) return `${name}.onion`;
  throw new InvalidArgumentError('It must be an onion address: 56 characters and .onion.');
}

export function tokenTypes(text: string): TokenType[] {
  const types = text.split(',').map(Number);
  if (!types.every(isTokenType) || !types.includes(RISTRETTO255)) {
    throw new InvalidArgumentError("It must be 5 or 5,1: Postern's own clients need type 5.");
  }
  return [...new Set([RISTRETTO255, ...types] as const)];
}

export function origin(text: string): URL {
  const url = httpUrl(text);
  if (url.href === `${url.origin}/`) return url;
  throw new InvalidArgumentError('It must be a bare origin, such as http://NAME.onion.');
}

/** For a flag that may be repeated. */
export function directoryUrls(text: string, earlier: URL[] = [], parse = directory): URL[] {
  const { url } = parse(text);
  return earlier.some(({ href }) => href === url.href) ? earlier : [...earlier, url];
}

export function directory(text: string): Directory {
  const parsed = directoryOrHidden(text);
  if (hiddenKeyOf(parsed) === undefined) return parsed;
  throw new InvalidArgumentError('It is hidden, so only lookup and publish reach it, with --via.');
}

export function directoryOrHidden(text: string): Directory {
  origin(text.replace(/#.*/s, ''));
  try {
    return parseDirectory(text);
  } catch (error) {
    throw new InvalidArgumentError(`It names no directory: ${messageOf(error)}.`);
  }
}

/** A relative one starts from `base`. */
export function absolutePath(text: string, base = '.'): string {
  // Either would quietly name another folder, and so give a gate a new secret.
  if (text.includes('\ufffd')) throw new InvalidArgumentError('It must be in UTF-8.');
  if (/^~(\/|$)/.test(text)) throw new InvalidArgumentError('It must be written out, without ~.');
  if (/^\P{Cc}+$/u.test(text)) return resolve(base, text);
  throw new InvalidArgumentError('It must be the path of a file or folder.');
}

/** `unix:PATH`, or a path that can be nothing else. A relative one starts from `base`. */
function socketPath(text: string, base: string): string | undefined {
  const given = /^(?:unix:|(?=\.{0,2}\/))(.+)$/.exec(text)?.[1];
  if (given === undefined) return undefined;
  const path = resolve(base, given);
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return path;
  const limit = `at most ${MAX_SOCKET_PATH_BYTES} bytes`;
  throw new InvalidArgumentError(`It must be shorter: a socket's whole path has ${limit}.`);
}

export function endpoint(text: string, base = '.'): Endpoint {
  const path = socketPath(text, base);
  if (path !== undefined) return { path };
  const parsed = /^(.*:)?\d+$/.test(text) ? address(text) : undefined;
  if (parsed !== undefined && !isOnion(parsed.host)) return parsed;
  throw new InvalidArgumentError('It must be HOST:PORT, such as 127.0.0.1:8080, or unix:PATH.');
}

export function upstreamUrl(text: string, base = '.'): URL {
  const path = socketPath(text, base);
  if (path !== undefined) return new URL(`unix:${pathToFileURL(path).pathname}`);
  const url = httpUrl(text);
  if (url.href !== `${url.origin}/`) {
    throw new InvalidArgumentError('It must be a bare origin: requests are forwarded unchanged.');
  }
  if (isOnion(url.hostname)) {
    throw new InvalidArgumentError("It must be the site's local address, not its onion address.");
  }
  return url;
}

/** As in a torrc: a port, `HOST:PORT` or `unix:PATH`. */
export function torControl(text: string, base = '.'): ControlAddress {
  const path = socketPath(text, base);
  if (path !== undefined) return { path };
  const parsed = /^(.*:)?\d+$/.test(text) ? address(text) : undefined;
  if (parsed === undefined || parsed.port === 0 || isOnion(parsed.host)) {
    throw new InvalidArgumentError('It must be HOST:PORT, such as 127.0.0.1:9051, or unix:PATH.');
  }
  return parsed;
}

export function torControlOption(description: string): Option {
  return new Option('--tor-control <address>', description).argParser((text) => torControl(text));
}

export function directoriesOption(parse = directory): Option {
  return new Option('--directory <url>', 'a directory; may be repeated')
    .argParser((text, earlier: URL[] | undefined) => directoryUrls(text, earlier, parse))
    .makeOptionMandatory();
}

export function periodOption(): Option {
  return new Option('--period-minutes <n>', "the length of Tor's time period, on a test network")
    .argParser(wholeNumber(1, MAX_PERIOD_MINUTES))
    .default(PUBLIC_PERIOD_MINUTES);
}

export function socksAddress(text: string): string {
  return /^\d+$/.test(text) ? `127.0.0.1:${text}` : text;
}

export function socksOption(description = "Tor's SOCKS port; an onion address needs it"): Option {
  return new Option('--socks <host:port>', description).argParser(socksAddress);
}
