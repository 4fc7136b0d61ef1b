/** The messages between clients, gates and directories. */

import { deepEqual, equal, match, ok } from 'node:assert/strict';
import { readResponse } from '#extension/background/gate-response.js';
import { readRecord } from '#sdk/lookup/read-record.js';
import { loadOnion } from '#sdk/onion/module.js';
import { parseAuthHeader } from '#sdk/wire/auth-header.js';
import { concat, fromBase64url, toBase64url } from '#sdk/wire/bytes.js';
import { formatOffers, parseOffers } from '#sdk/wire/challenge.js';
import { decodeCommittedKeys, encodeCommittedKey } from '#sdk/wire/committed-keys.js';
import { passIn } from '#sdk/wire/cookies.js';
import { encodeRecord } from '#sdk/wire/directory.js';
import { formatGrant, parseGrant } from '#sdk/wire/grant.js';
import { encodeRequest, encodeResponse, parseRequest, parseResponse } from '#sdk/wire/issuance.js';
import { formatIssuerDirectory, parseIssuerDirectory } from '#sdk/wire/issuer-directory.js';
import { siteOf } from '#sdk/wire/names.js';
import { parsePayment } from '#sdk/wire/parse-payment.js';
import { parseToken } from '#sdk/wire/token.js';
import { formatPayment, formatQuote, parseQuote, taskFor } from '#sdk/wire/work.js';
import { coded } from '../target.js';
import { vector } from '../vector.js';

const filled = (length, ...start) =>
  concat([Uint8Array.from(start), new Uint8Array(length).fill(7)]);
const refusal = coded('malformed');
const KEY = { type: 5, keyClass: 'work', notBefore: 1, notAfter: 2 ** 40, publicKey: filled(32) };
const OFFERS = formatOffers([{ challenge: filled(9, 0, 5), publicKey: filled(32) }]);

/** What is read can be written, and then reads the same. */
const roundTrip = (parse, format, ...samples) => ({
  samples,
  parse,
  refusal,
  check: (value) => equal(String(format(parse(format(value)))), String(format(value))),
});

/** What is read has no second spelling. */
const canonical = (parse, format, ...samples) => ({
  samples,
  parse,
  refusal,
  check: (value, input) => deepEqual(format(value), input),
});

const issuance = (framing, count) => ({
  [`${framing}-request`]: canonical(
    (bytes) => parseRequest(bytes, framing),
    (request) => encodeRequest(request, framing),
    encodeRequest({ type: 5, truncatedKeyId: 1, elements: filled(32 * count) }, framing),
    encodeRequest({ type: 1, truncatedKeyId: 1, elements: filled(49) }, framing),
  ),
});

function formatAuthHeader(items) {
  const quoted = ([name, value]) => `, ${name}="${value.replace(/["\\]/g, '\\$&')}"`;
  return items.map((it) => it.scheme + [...it.parameters].map(quoted).join('')).join(', ');
}

const onion = await loadOnion();
const { address, period, minutes, now } = vector;
const subject = { service: new onion.Service(address, period, minutes), period, now };
const signer = new onion.Identity(vector.secret).certify(period, minutes);
const record = encodeRecord({
  descriptor: onion.Descriptor.fromText(vector.text, now).packed(),
  commitments: onion.Commitments.sign(subject.service, signer, encodeCommittedKey(KEY)),
});
const genuine = readRecord(onion, subject, record);

export const wire = {
  base64url: roundTrip((text) => fromBase64url(text, 'it'), toBase64url, 'AAEC_-8=', 'AAEC_w'),
  'auth-header': {
    samples: ['Basic abc==, PrivateToken token="a\\"b", realm = c, Other'],
    parse: parseAuthHeader,
    check: (items) => deepEqual(parseAuthHeader(formatAuthHeader(items)), items),
  },
  offers: roundTrip((header) => parseOffers(header, 5), formatOffers, `Basic realm=a, ${OFFERS}`),
  token: canonical(
    parseToken,
    (token) => concat([token.input, token.authenticator]),
    filled(160, 0, 5),
    filled(144, 0, 1),
  ),
  ...issuance('single', 1),
  ...issuance('batch', 3),
  'batch-response': canonical(
    (bytes) => parseResponse(5, bytes, 'batch'),
    (evaluation) => encodeResponse(5, evaluation, 'batch'),
    encodeResponse(5, filled(128), 'batch'),
  ),
  'issuer-directory': roundTrip(
    parseIssuerDirectory,
    formatIssuerDirectory,
    formatIssuerDirectory({ requestUri: '/issue', keys: [KEY] }),
  ),
  quote: {
    samples: [formatQuote({ seed: filled(32), price: 999_999_999, expires: 9, maxBatch: 64 })],
    parse: parseQuote,
    refusal,
    check(quote) {
      equal(formatQuote(parseQuote(formatQuote(quote))), formatQuote(quote));
      const { prefix, proofs, effort } = taskFor(quote, filled(1), 64);
      ok(prefix.length === 80 && proofs <= 16 && effort < 2 ** 32);
    },
  },
  payment: roundTrip(
    parsePayment,
    formatPayment,
    formatPayment({ price: 8, expires: 9, proofs: [filled(32), filled(32)] }),
  ),
  'grant-header': roundTrip(
    parseGrant,
    formatGrant,
    formatGrant({ tokens: 9, sealed: filled(56) }),
  ),
  'committed-keys': roundTrip(
    decodeCommittedKeys,
    (keys) => concat(keys.map(encodeCommittedKey)),
    concat([KEY, { ...KEY, type: 1, keyClass: 'member' }].map(encodeCommittedKey)),
  ),
  host: {
    samples: [`WWW.${address}.:8080`, 'example.org:8080', '[::1]:443'],
    parse: siteOf,
    check(site) {
      match(site, /^[a-z0-9_.:[\]-]{1,260}$/);
      equal(siteOf(site), site);
    },
  },
  'set-cookie': {
    samples: ['postern=abc-_; Max-Age=600; Path=/'],
    parse: (header) => passIn([header]),
    check: ({ pair, seconds }) => ok(/^postern=[\w-]+$/.test(pair) && seconds >= 0),
  },
  'gate-response': {
    samples: [`${OFFERS}\npass-expired\npostern=a; Max-Age=6`],
    parse(value) {
      const names = ['WWW-Authenticate', 'Postern-Refusal', 'Postern-Grant', 'Set-Cookie'];
      return readResponse(
        401,
        names.map((name) => ({ name, value })),
      ).challenge;
    },
    check: (challenge) => ok(challenge.length <= 8192 && !challenge.includes('\n')),
  },
  'directory-record': {
    samples: [record],
    parse: (bytes) => readRecord(onion, subject, bytes),
    check({ flaw, ...parts }) {
      // A trap would be caught like any error, and show only in its words.
      if (flaw !== undefined) match(flaw, /descriptor|commitments/);
      for (const [name, part] of Object.entries(parts)) deepEqual(part, genuine[name]);
    },
  },
};
