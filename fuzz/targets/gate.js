/** What a gate reads from visitors, from its site and from tor. */

import { deepEqual, doesNotMatch, equal, ok } from 'node:assert/strict';
import { passesIn } from '#sdk/wire/cookies.js';
import { parseGrant } from '#sdk/wire/grant.js';
import { parseProxyLine } from '#service/common/http/proxy-line.js';
import { Secret } from '#service/common/secret.js';
import { namesLoopback } from '#service/gate/admin/auth.js';
import { cookiesOfSite } from '#service/gate/http/forwarded-headers.js';
import { Grants } from '#service/gate/issuer/grants.js';
import { PassTable } from '#service/gate/pass-table.js';
import { Refusal } from '#service/gate/refusal.js';
import { ticketsIn } from '#service/gate/waiting/cookies.js';
import { Tickets } from '#service/gate/waiting/tickets.js';
import { cookieFileIn } from '#service/tor/credentials.js';
import { TorError } from '#service/tor/errors.js';
import { ReplyParser } from '#service/tor/replies.js';

const SITE = 'a.onion';
const secret = new Secret(Buffer.alloc(32, 7));
const clock = () => 1_800_000_000;

// Sealed with that secret at that time. Fresh ones would be random, and a finding not repeatable.
const PASS = 'AQEAAGtJ1FinSdTa_ATIrwkC_jDFT8bny0FR8mNrWSE08IicWNUMqNgKgoQYExqq';
const TICKET = 'AQBrSdIAh-NewVfIIkUtUA5nsPkyOMf5MkCccKuWN7nUQXC4SvDOXYLo';
const GRANT =
  '9; sealed="ASpkKcc_REsPpgUSDs937cr8uOIYEXdMU4LhW_QRZQhDwbbbFs0Q7kQ3sCnqllQnHOdagrgfPXE="';

const clocks = () => ({ now: clock });
const store = { record: async () => 'recorded', tally: async () => 0 };
const settings = { passRequests: 9, passConcurrency: 1, maxPasses: 9 };
const passes = new PassTable({ secret, store, clock, clocks, settings });
const tickets = new Tickets(secret, clocks);
const grants = new Grants({ secret, clocks, store, settings: { memberTokens: 300 } });

const isTorError = (error) => error instanceof TorError;
const repliesIn = (chunks, parser = new ReplyParser()) =>
  chunks.flatMap((chunk) => [...parser.push(chunk)]);

export const gate = {
  'proxy-line': {
    samples: [
      Buffer.from('PROXY TCP6 fc00:dead:beef:4dad::ffff:1 ::1 65535 80\r\nGET'),
      Buffer.from(
        'PROXY TCP6 fc00:dead:beef:4dad::0:1 fc00:dead:beef:4dad:0000:00ab:ffff:0001 1 80\r\n',
      ),
      Buffer.from('PROXY UNKNOWN\r\n'),
    ],
    parse(bytes) {
      const line = parseProxyLine(Buffer.from(bytes));
      if (line === 'incomplete') ok(bytes.length < 107);
      return typeof line === 'string' ? undefined : line;
    },
    check(line, bytes) {
      ok(line.length <= 107 && (line.circuit ?? 0) < 2 ** 32);
      deepEqual(parseProxyLine(Buffer.from(bytes.subarray(0, line.length))), line);
      equal(parseProxyLine(Buffer.from(bytes.subarray(0, line.length - 1))), 'incomplete');
    },
  },
  cookies: {
    samples: [
      'a=1; postern=x; postern-waiting=1;postern=y; postern-ticket=z; b=2; postern-member=m; postern-access=k',
    ],
    parse: cookiesOfSite,
    check(forSite, cookie) {
      ok(passesIn(cookie).length <= 3 && ticketsIn(cookie).length <= 3);
      const pairsOf = (header) => header.split(';').map((pair) => pair.replace(/^[ \t]+/, ''));
      const others = pairsOf(cookie).filter(
        (pair) => !/^(postern(-waiting|-ticket|-language|-member|-access)?=|$)/.test(pair),
      );
      deepEqual(pairsOf(forSite).filter(Boolean), others);
    },
  },
  pass: {
    samples: [PASS],
    parse: (value) => [passes.open({ site: SITE }, value)].find((it) => !(it instanceof Refusal)),
    check: (_, value) => equal(value, PASS),
  },
  ticket: {
    samples: [TICKET],
    parse: (value) => tickets.open(SITE, value),
    check: (_, value) => equal(value, TICKET),
  },
  'sealed-grant': {
    samples: [GRANT],
    async parse(header) {
      const key = { id: Buffer.alloc(32), termId: Buffer.alloc(32) };
      const claim = { header, site: SITE, key, body: key.id, tokens: 1 };
      const refusal = await grants.charge(claim, async () => undefined);
      if (refusal === undefined) return parseGrant(header).sealed;
      equal(refusal.code, 'grant-invalid');
    },
    check: (sealed) => deepEqual(sealed, parseGrant(GRANT).sealed),
  },
  'site-grant': {
    samples: ['10; subject="user 7"'],
    parse: (header) => grants.read(header),
    check: ({ tokens, subject }) => ok(tokens >= 1 && tokens <= 64 && subject.length === 16),
  },
  'admin-host': {
    samples: ['localhost:9', '127.0.0.1', '[::1]:9'],
    parse: (host) => namesLoopback({ headers: { host } }) || undefined,
    check(_, host) {
      const name = new URL(`http://${host.replace(/:\d+$/, '')}`).hostname;
      ok(/^(localhost|127(\.\d+){3}|\[::1\]|\[::ffff:7f\w\w:\w+\])$/.test(name));
    },
  },
  'control-replies': {
    samples: ['250-a=b\r\n250+c=\r\n..d\r\n.\r\n250 OK\r\n650 CIRC 1\r\n'],
    parse: (text) => repliesIn([text]),
    refusal: isTorError,
    check(replies, text) {
      const chunks = text.match(new RegExp(`.{1,${1 + (text.length >> 5)}}`, 'gs')) ?? [];
      deepEqual(repliesIn(chunks), replies);
    },
  },
  'control-cookie': {
    samples: ['AUTH METHODS=COOKIE,SAFECOOKIE COOKIEFILE="/a \\"b\\"/\\303\\251"'],
    parse: (text) => cookieFileIn([{ text }]),
    refusal: isTorError,
    check: (path) => doesNotMatch(path, /\p{Cc}/u),
  },
};
