/**
 * Keeps a retry from saying more about the visitor than the refused request did. NoScript takes
 * cookies and logins out of some requests, but not out of one that is redirected to its own URL.
 */

import { passesIn, passIn } from '../../sdk-ts/wire/cookies.js';
import { PASS_COOKIE } from '../../sdk-ts/wire/names.js';
import { isTokenAuthorization } from '../../sdk-ts/wire/token.js';
import { valuesOf } from '../own-requests.js';
import type { Header } from './gate-response.js';

/** Names only, since a site may renew a cookie while a request is held. */
interface Identity {
  cookies: string[];
  hasLogin: boolean;
}

/** What is known of one request, through its redirects within a site. */
export interface IdentityRecord {
  /** The latest hop as we left it, and as it went out after all add-ons. */
  offered?: Identity;
  sent?: Identity | undefined;
  /** The most that a hop may carry. */
  limit?: Identity | undefined;
  /** Which hop is our retry. */
  retry?: 'next' | 'current' | undefined;
  /** Another add-on took the visitor's identity out. Once we retry, that holds for every later hop. */
  isAnonymous?: boolean;
  /** The value of the pass that this request bought. */
  ownPass?: string | undefined;
  /** Whose pass the browser had for the latest hop, whether or not it was sent. */
  browserPass?: 'own' | 'other' | undefined;
}

/** Call it for each hop, and `noteOffered` with what is made of the result. */
export function limitHop(record: IdentityRecord, headers: Header[]): Header[] {
  record.retry = record.retry === 'next' ? 'current' : undefined;
  if (!record.retry && !(record.isAnonymous && record.limit)) {
    record.limit = undefined;
    record.isAnonymous = false;
  }
  const passes = passesIn(valuesOf(headers, 'cookie').join('; '));
  const isOwn = passes.some((pass) => pass === record.ownPass);
  record.browserPass = isOwn ? 'own' : passes.length > 0 ? 'other' : undefined;

  const { limit } = record;
  if (limit === undefined) return headers;
  const pairs = cookiesIn(headers);
  const kept = pairs.filter((pair) => mayCarry(record, limit, pair));
  return headers.flatMap((header) => {
    if (isLogin(header)) return limit.hasLogin ? [header] : [];
    if (!/^cookie$/i.test(header.name) || kept.length === pairs.length) return [header];
    return kept.length > 0 ? [{ name: header.name, value: kept.join('; ') }] : [];
  });
}

export function noteOffered(record: IdentityRecord, headers: Header[]): void {
  record.offered = identityIn(headers);
  record.sent = undefined;
}

/** Each add-on is shown the headers as they were before any changed them, so only this tells. */
export function noteSent(record: IdentityRecord, headers: Header[]): void {
  const { cookies = [], hasLogin = false } = record.offered ?? {};
  const sent = identityIn(headers);
  record.sent = sent;
  record.isAnonymous ||=
    (cookies.length > 0 && sent.cookies.length === 0) || (hasLogin && !sent.hasLogin);
}

/** False if we do not know what the refused hop carried. It must not be sent again then. */
export function prepareRetry(record: IdentityRecord): boolean {
  if (record.sent === undefined) return false;
  record.limit = record.sent;
  record.retry = 'next';
  return true;
}

/** The pass that the request bought is in the browser, but was kept from its latest hop. */
export function lacksOwnPass({ browserPass, sent }: IdentityRecord): boolean {
  return browserPass === 'own' && !sent?.cookies.includes(PASS_COOKIE);
}

/** A site that takes the visitor for a stranger must not replace their cookies. Only a pass is kept. */
export function limitResponse(record: IdentityRecord, headers: Header[]): Header[] {
  const isPass = (cookie: string): boolean => passIn([cookie]) !== undefined;
  const pass = record.retry ? valuesOf(headers, 'set-cookie').find(isPass) : undefined;
  if (pass) [record.ownPass] = passesIn(pass);
  if (!record.isAnonymous) return headers;
  const others = headers.filter(({ name }) => !/^set-cookie$/i.test(name));
  return pass ? [...others, { name: 'Set-Cookie', value: pass }] : others;
}

/**
 * A retry is for bringing a new pass. An anonymous request gets only the one that it bought, and only
 * on a retry: elsewhere our header could put back what an earlier add-on took out.
 */
function mayCarry(record: IdentityRecord, limit: Identity, pair: string): boolean {
  if (nameOf(pair) !== PASS_COOKIE) return limit.cookies.includes(nameOf(pair));
  if (!record.isAnonymous) return true;
  return record.retry !== undefined && pair === `${PASS_COOKIE}=${record.ownPass}`;
}

function identityIn(headers: Header[]): Identity {
  return { cookies: cookiesIn(headers).map(nameOf), hasLogin: headers.some(isLogin) };
}

function cookiesIn(headers: Header[]): string[] {
  return valuesOf(headers, 'cookie')
    .flatMap((header) => header.split(/; */))
    .filter(Boolean);
}

/** A cookie with no `=` has an empty name. */
function nameOf(pair: string): string {
  return pair.slice(0, Math.max(0, pair.indexOf('=')));
}

function isLogin({ name, value = '' }: Header): boolean {
  return /^authorization$/i.test(name) && !isTokenAuthorization(value);
}
