/** Parsers for the values of flags and settings. Each error says what would have been right. */

import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { InvalidArgumentError } from 'commander';
import { closest } from 'fastest-levenshtein';
import { unwrapped } from '../../sdk-ts/common/pasted.js';
import { messageOf } from '../../sdk-ts/errors.js';
import { type Address, parseHostPort, parseHttpUrl } from '../../sdk-ts/net/address.js';
import {
  type AttestationOptions,
  type Directory,
  hiddenKeyOf,
  isTcbStatus,
  parseDirectory,
  type TcbStatus,
} from '../../sdk-ts/net/directory-url.js';
import { labelIn } from '../../sdk-ts/onion/label.js';
import { TCB_STATUSES } from '../../sdk-ts/wire/enclave.js';
import { isOnion } from '../../sdk-ts/wire/names.js';
import { isTokenType, RISTRETTO255, type TokenType } from '../../sdk-ts/wire/token.js';
import type { Endpoint } from './http/endpoint.js';
import { MAX_SOCKET_PATH_BYTES } from './http/socket-file.js';

export function mustBe(what: string): never {
  throw new InvalidArgumentError(`It must be ${what}.`);
}

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    const isInRange = /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max;
    return isInRange ? Number(text) : mustBe(`a whole number from ${min} to ${max}`);
  };
}

export function oneOf<Word extends string>(words: readonly Word[]): (text: string) => Word {
  return (text) => {
    const word = words.find((it) => it === text);
    if (word !== undefined) return word;
    const guess = text === '' ? '' : ` Did you mean "${nearest(text, words)}"?`;
    throw new InvalidArgumentError(`It must be one of ${words.join(', ')}.${guess}`);
  };
}

export function trueOrFalse(text: string): boolean {
  return text === '1' || (text !== '0' && oneOf(['true', 'false'])(text) === 'true');
}

/** The likeliest of `valid`: one that `word` abbreviates, or else the one with the fewest edits. */
export function nearest(word: string, valid: readonly string[]): string {
  const plain = (text: string): string =>
    text.slice(0, 64).normalize('NFKC').toLowerCase().replaceAll('_', '-');
  const spellings = valid.map(plain);
  const longer = spellings.filter((it) => it.includes(plain(word)));
  const best = closest(plain(word), longer.length > 0 ? longer : spellings);
  return valid[spellings.indexOf(best)] ?? '';
}

export function hex32(text: string): string {
  return /^[0-9a-f]{64}$/i.test(text) ? text.toLowerCase() : mustBe('64 hexadecimal digits');
}

/** A bare port means loopback. */
export function address(text: string): Address {
  return parseHostPort(socksAddress(text)) ?? mustBe('HOST:PORT, such as 127.0.0.1:8080');
}

export function httpUrl(text: string): URL {
  const url = parseHttpUrl(text);
  if (url) return url;
  if (/\.onion|[a-z2-7]{56}/i.test(text)) onionAddress(text);
  return mustBe('an http or https URL');
}

/** Checks only the form. Tor says whether it has such a service. */
export function onionAddress(text: string): string {
  try {
    return `${labelIn(text)}.onion`;
  } catch (error) {
    return mustBe(`an onion address, but ${messageOf(error)}`);
  }
}

export function tokenTypes(text: string): TokenType[] {
  const types = text.split(',').map(Number);
  if (!types.every(isTokenType) || !types.includes(RISTRETTO255))
    mustBe("5 or 5,1: Postern's own clients need type 5");
  return [...new Set([RISTRETTO255, ...types] as const)];
}

export function origin(text: string): URL {
  const url = httpUrl(text);
  return url.href === `${url.origin}/` ? url : mustBe('a bare origin, such as http://NAME.onion');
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
  origin(unwrapped(text).replace(/#.*/s, ''));
  try {
    return parseDirectory(text);
  } catch (error) {
    throw new InvalidArgumentError(`It names no directory: ${messageOf(error)}.`);
  }
}

/** A relative path starts from `base`. */
export function absolutePath(text: string, base = '.'): string {
  // Either would quietly name another folder, and so give a gate a new secret.
  if (text.includes('\ufffd')) return mustBe('in UTF-8');
  if (/^~(\/|$)/.test(text)) return mustBe('written out, without ~');
  if (/^\P{Cc}+$/u.test(text)) return resolve(base, text);
  return mustBe('the path of a file or folder');
}

/** `unix:PATH`, or a path that can be nothing else. A relative path starts from `base`. */
function socketPath(text: string, base: string): string | undefined {
  const given = /^(?:unix:|(?=\.{0,2}\/))(.+)$/.exec(text)?.[1];
  if (given === undefined) return undefined;
  const path = resolve(base, given);
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return path;
  return mustBe(`shorter: a socket's whole path has at most ${MAX_SOCKET_PATH_BYTES} bytes`);
}

export function endpoint(text: string, base = '.', usualPort = 8080): Endpoint {
  const path = socketPath(text, base);
  if (path !== undefined) return { path };
  const parsed = parseHostPort(socksAddress(text));
  if (parsed && !isOnion(parsed.host)) return parsed;
  return mustBe(`HOST:PORT, such as 127.0.0.1:${usualPort}, or unix:PATH`);
}

export function upstreamUrl(text: string, base = '.'): URL {
  const path = socketPath(text, base);
  if (path !== undefined) return new URL(`unix:${pathToFileURL(path).pathname}`);
  const url = httpUrl(text);
  if (url.href !== `${url.origin}/`) mustBe('a bare origin: requests are forwarded unchanged');
  if (isOnion(url.hostname)) mustBe("the site's local address, not its onion address");
  return url;
}

/** As in a torrc: a port, `HOST:PORT` or `unix:PATH`. */
export function torControl(text: string, base = '.'): Endpoint {
  const at = endpoint(text, base, 9051);
  if ('port' in at && at.port === 0) mustBe('HOST:PORT, such as 127.0.0.1:9051, or unix:PATH');
  return at;
}

export function socksAddress(text: string): string {
  return /^\d+$/.test(text) ? `127.0.0.1:${text}` : text;
}

export const ATTESTATION_HELP = {
  allowTcb: 'accept enclaves on machines that are not UpToDate, such as SWHardeningNeeded',
  allowSimulated: 'for tests: accept a simulated enclave, which hides nothing',
  attestationRoot: "for tests: trust the root certificate with this digest, not Intel's",
};

/** Joined with commas, or repeated. */
export function tcbStatuses(text: string, earlier: TcbStatus[] = []): TcbStatus[] {
  const words = text.split(/[\s,]+/).filter((word) => word !== '');
  if (words.every(isTcbStatus)) return [...earlier, ...words];
  return mustBe(`among ${TCB_STATUSES.join(', ')}`);
}

export function attestationIn(flags: AttestationOptions): AttestationOptions {
  const { allowTcb, allowSimulated, attestationRoot } = flags;
  return { allowTcb, allowSimulated, attestationRoot };
}
