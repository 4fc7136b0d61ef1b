/**
 * Every setting of a gate, once. Its flag, its variable, its key in the file and its option for
 * `createGate` all come from its name.
 */

import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { MAX_PERIOD_MINUTES, PUBLIC_PERIOD_MINUTES } from '../../../sdk-ts/onion/periods.js';
import { isOnion, siteOf } from '../../../sdk-ts/wire/names.js';
import { RISTRETTO255, type TokenType } from '../../../sdk-ts/wire/token.js';
import { MAX_PRICE } from '../../../sdk-ts/wire/work.js';
import type { Field, Values } from '../../common/settings-file.js';
import * as parse from '../../common/values.js';
import { ATTESTATION_HELP, onionAddress } from '../../common/values.js';
import { MODES, type Mode } from '../policy/policy.js';
import type { Rule } from '../rules.js';
import { parseRedisUrl } from '../store/redis-url.js';
import type { MembersSettings } from './members-table.js';
import type { PageSettings } from './page-table.js';

export interface Setting<Value = unknown> extends Field<Value> {
  /** What the help calls its value. A switch has none, and a `list` is joined with commas. */
  value?: string;
  help: string;
  /** Whether a reload applies it. */
  isLive?: true;
}

function text<Value>(value: string, parse: Setting<Value>['parse'], help: string): Setting<Value> {
  return { value, help, parse };
}

function number(min: number, max: number, help: string): Setting<number> {
  return text('n', parse.wholeNumber(min, max), help);
}

function path(value: 'file' | 'folder', help: string): Setting<string> {
  return text(value, parse.absolutePath, help);
}

function toggle(help: string): Setting<boolean> {
  return { help, parse: parse.trueOrFalse };
}

const live = <Value>(setting: Setting<Value>): Setting<Value> => ({ ...setting, isLive: true });
const list = <Value>(setting: Setting<Value>): Setting<Value> => ({ ...setting, isList: true });

function directories(given: string): URL[] {
  const items = given.split(/[\s,]+/).filter((item) => item !== '');
  return items.reduce<URL[]>((earlier, item) => parse.directoryUrls(item, earlier), []);
}

/** Bare, or as its origin. */
function siteName(given: string): string {
  const bare = given.trim().replace(/^https?:\/\/|\/$/gi, '');
  const site = siteOf(bare);
  // A whole onion address with anything around it is read, or refused, as pasted ones are.
  const isPasted = /[a-z2-7]{56}/i.test(given)
    ? !isOnion(site ?? '')
    : !site && /\.onion/i.test(given);
  return isPasted ? parse.onionAddress(given) : (site ?? parse.mustBe('a name such as NAME.onion'));
}

function storeUrl(given: string, base: string): string {
  const { socket } = parseRedisUrl(given);
  if (!('path' in socket)) return given;
  return `unix:${pathToFileURL(resolve(base, socket.path)).pathname}${new URL(given).search}`;
}

const PLACES = {
  upstream: text('url', parse.upstreamUrl, 'the site: http://127.0.0.1:3000, or unix:PATH'),
  upstreamTimeout: live(
    number(0, 86_400, 'seconds of silence from the site before a 504; 0 is no limit'),
  ),
  check: toggle("in place of --upstream: answer nginx's or Caddy's checks"),
  listen: text('address', parse.endpoint, 'where tor sends visitors: HOST:PORT or unix:PATH'),
  listenTls: text('address', parse.endpoint, 'the same for port 443, where the gate speaks TLS'),
  tlsCert: path('file', 'the certificate and its chain, as PEM; read again at SIGHUP'),
  tlsKey: path('file', "the certificate's private key, as PEM"),
  site: text('name', siteName, 'the one name to serve, such as NAME.onion; others get 421'),
  trustForwarded: live(toggle('the peer is your own proxy: pass its X-Forwarded-* headers on')),
  data: path('folder', 'where to keep the secret and the spent tokens'),
  secretFile: path('file', 'made if missing (default: "secret" in the data folder)'),
  store: text('url', storeUrl, 'a Redis or Valkey server that replicas share'),
  admin: text('host:port', parse.address, 'serve metrics, health and the mode switch'),
  drainSeconds: live(number(0, 3600, 'how long requests may go on after SIGTERM')),
};

const TOR = {
  onion: toggle('run a tor for this gate, and print its address'),
  torrcExtra: path('file', "more lines for that tor's torrc"),
  proxyProtocol: toggle("expect tor's PROXY line on every connection to --listen"),
  torControl: text('address', parse.torControl, "tor's control port: HOST:PORT or unix:PATH"),
  torPasswordFile: path('file', "that port's password; or else set POSTERN_TOR_PASSWORD"),
  onionAddress: text('address', onionAddress, 'with a patched tor there: the service to guard'),
  introRate: live(number(0, 100_000, 'with one, engaged: circuits a second without a token')),
  introAlarm: live(number(1, 1_000_000, 'with one: introductions a second that engage the gate')),
};

const ADMISSION = {
  mode: live(text('mode', parse.oneOf(MODES), `when to challenge: ${MODES.join(', ')}`)),
  maxInFlight: live(number(1, 1_000_000, 'pins the limit on requests at the site')),
  maxRate: live(number(1, 1_000_000, 'with --check: requests a second that the site can take')),
  price: live(number(0, MAX_PRICE, 'pins the work for one token; 0 is free')),
  priceFloor: live(number(1, MAX_PRICE, 'the least that the price falls to')),
  priceCeiling: live(number(1, MAX_PRICE, 'the most that it rises to')),
  passSeconds: live(number(1, 86_400, 'how long a pass may lie idle')),
  passRequests: live(number(1, 1e9, 'requests that a token buys while nobody bids')),
  passConcurrency: live(number(1, 1_000_000, 'requests at once on a pass')),
};

const TOKENS = {
  tokenTypes: list(text('list', parse.tokenTypes, '5, or 5,1 for standard Privacy Pass clients')),
  // Shorter epochs would trip the clients' limit on keys in a day.
  keyHours: number(12, 8760, 'hours between keys for work tokens'),
  memberKeyDays: number(1, 365, 'days between keys for member tokens'),
  memberTokens: live(number(1, 1_000_000, 'the most tokens for one member under one key')),
};

const PUBLISHING = {
  publishTo: list(text('url', directories, 'a directory for the token keys; may be repeated')),
  onionKeys: text(
    'path',
    parse.absolutePath,
    "tor's HiddenServiceDir or a key file, to sign the token keys",
  ),
  signers: path('file', 'or else a file from postern certify'),
  socks: text('host:port', parse.socksAddress, "tor's SOCKS port, to reach the directories"),
  periodMinutes: number(1, MAX_PERIOD_MINUTES, "Tor's time period, on a test network"),
  allowTcb: list(text('statuses', (given) => parse.tcbStatuses(given), ATTESTATION_HELP.allowTcb)),
  allowSimulated: toggle(ATTESTATION_HELP.allowSimulated),
  attestationRoot: text('sha256', parse.hex32, ATTESTATION_HELP.attestationRoot),
};

export const GROUPS = {
  'Places:': PLACES,
  'Tor:': TOR,
  'Admission:': ADMISSION,
  'Tokens:': TOKENS,
  'Publishing:': PUBLISHING,
};

export const SETTINGS = { ...PLACES, ...TOR, ...ADMISSION, ...TOKENS, ...PUBLISHING };
export type Name = keyof typeof SETTINGS;
export const NAMES = Object.keys(SETTINGS) as Name[];

export const LIVE = [
  ...NAMES.filter((name) => SETTINGS[name].isLive),
  'rules' as const,
  'members' as const,
  'page' as const,
];

export const DEFAULTS = {
  mode: 'auto' as Mode,
  priceFloor: 200,
  priceCeiling: 10_000,
  rules: [] as readonly Rule[],
  trustForwarded: false,
  tokenTypes: [RISTRETTO255] as TokenType[],
  keyHours: 24,
  memberKeyDays: 30,
  memberTokens: 300,
  introRate: 10,
  introAlarm: 100,
  passSeconds: 600,
  passRequests: 300,
  passConcurrency: 16,
  drainSeconds: 25,
  periodMinutes: PUBLIC_PERIOD_MINUTES,
  // These two are caps, which no operator sets.
  spendsPerKey: 2_000_000,
  maxPasses: 25_000,
};

/** What the operator has set. */
export type GivenSettings = Values<typeof SETTINGS> &
  Partial<typeof DEFAULTS> & { members?: MembersSettings; page?: PageSettings };
export type GateSettings = GivenSettings & { data: string };
/** The same with the defaults. A running gate has one such object, which a reload changes. */
export type Settings = GateSettings & typeof DEFAULTS;

export function withDefaults<Given extends GivenSettings>(given: Given): Given & typeof DEFAULTS {
  const defined = Object.entries(given).filter(([, value]) => value !== undefined);
  return { ...given, ...DEFAULTS, ...Object.fromEntries(defined) };
}

export const keyOf = (name: (typeof LIVE)[number]): string =>
  name.replace(/[A-Z]/g, '-$&').toLowerCase();
export const flagOf = (name: Name): string => `--${keyOf(name)}`;
export const variableOf = (name: Name): string =>
  `POSTERN_${keyOf(name).replaceAll('-', '_').toUpperCase()}`;
