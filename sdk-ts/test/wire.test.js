import fc from 'fast-check';
import { PosternError } from 'postern';
import { describe, expect, test } from 'vitest';
import { parseAuthHeader } from '#sdk/wire/auth-header.js';
import { fromBase64url, toBase64url } from '#sdk/wire/bytes.js';
import { formatOffers, parseOffers, siteChallenge } from '#sdk/wire/challenge.js';
import { encodeRequest, encodeResponse, parseRequest, parseResponse } from '#sdk/wire/issuance.js';
import { formatIssuerDirectory, parseIssuerDirectory } from '#sdk/wire/issuer-directory.js';
import { isOnion, siteOf } from '#sdk/wire/names.js';
import { parsePayment } from '#sdk/wire/parse-payment.js';
import { formatAuthorization, parseAuthorization, parseToken, SIZES } from '#sdk/wire/token.js';
import * as work from '#sdk/wire/work.js';
import { failure, runScript, seeded, unhex } from './support/fixtures.js';

const holds = (arbitrary, check) =>
  fc.assert(fc.property(arbitrary, check), { seed: 9577, numRuns: 400 });
const record = (fields) => fc.record(fields, { noNullPrototype: true });
const bytesOf = (length) => fc.nat().map((seed) => seeded(String(seed), length));

const anyBytes = fc.uint8Array({ maxLength: 200, size: 'max' });
const time = fc.nat({ max: 10 ** 12 });
const price = fc.nat({ max: work.MAX_PRICE });
// The counts lie on both sides of each change in the size of the length prefix.
const counts = fc.constantFrom(1, 2, 30, 334, 335, 511, 512);
const requests = fc.tuple(fc.constantFrom(1, 5), counts).chain(([type, count]) =>
  record({
    type: fc.constant(type),
    truncatedKeyId: fc.nat(255),
    elements: bytesOf(count * SIZES[type].element),
  }),
);
const offers = fc.array(
  record({ challenge: fc.domain().map((site) => siteChallenge(5, site)), publicKey: anyBytes }),
);
const quotes = record({
  seed: bytesOf(32),
  price,
  expires: time,
  maxBatch: fc.integer({ min: 1 }),
});
const payments = record({ price, expires: time, proofs: fc.array(bytesOf(32)) });
const listedKey = { type: fc.nat(), publicKey: anyBytes, keyClass: fc.string() };
const directories = record({
  requestUri: fc.string(),
  keys: fc.array(record({ ...listedKey, notBefore: time, notAfter: time })),
});

const TEXT_FORMATS = [
  ['base64url', anyBytes, toBase64url, (text) => fromBase64url(text, 'it')],
  ['offers', offers, formatOffers, (text) => parseOffers(text, 5)],
  ['authorization', anyBytes.map(toBase64url), formatAuthorization, parseAuthorization],
  ['quote', quotes, work.formatQuote, work.parseQuote],
  ['payment', payments, work.formatPayment, parsePayment],
  ['directory', directories, formatIssuerDirectory, parseIssuerDirectory],
];

/** `valid` with a stretch replaced by `noise`, which gets further into a parser than noise does. */
const damaged = (valid, noise, join) =>
  fc.tuple(valid, fc.nat(), fc.nat(4), noise).map(([whole, position, cut, inserted]) => {
    const at = position % (whole.length + 1);
    return join([whole.slice(0, at), inserted, whole.slice(at + cut)]);
  });

function expectValueOrMalformed(parse) {
  try {
    parse();
  } catch (error) {
    expect(error).toBeInstanceOf(PosternError);
    expect(error).toMatchObject({ code: 'malformed', message: expect.stringMatching(/^[ -~]+$/) });
  }
}

describe.each(TEXT_FORMATS)('%s', (_, values, format, parse) => {
  test('survives a round trip', () => {
    holds(values, (value) => void expect(parse(format(value))).toEqual(value));
  });

  test('any text gives a value or a printable malformed error', () => {
    const syntax = fc.string({ unit: fc.constantFrom(...'",=\\ \t-{}[]:0e\x1b'), maxLength: 4 });
    const near = damaged(values.map(format), syntax, (parts) => parts.join(''));
    const texts = fc.oneof(near, near, fc.string({ unit: 'binary' }), fc.json());
    holds(texts, (text) => expectValueOrMalformed(() => parse(text)));
  });
});

describe('issuance messages and tokens', () => {
  test('batches survive a round trip', () => {
    holds(requests, (request) => {
      const { type, elements } = request;
      const parsed = parseRequest(encodeRequest(request, 'batch'), 'batch');
      expect(parsed).toMatchObject({ type, truncatedKeyId: request.truncatedKeyId });
      expect(Buffer.compare(parsed.elements, elements)).toBe(0);
      const evaluation = Buffer.concat([elements, seeded('proof', SIZES[type].proof)]);
      const response = encodeResponse(type, evaluation, 'batch');
      expect(Buffer.compare(parseResponse(type, response, 'batch'), evaluation)).toBe(0);
    });
  });

  test.each(['single', 'batch'])('any bytes give a value or malformed: %s', (framing) => {
    const valid = requests.map((request) => encodeRequest(request, framing));
    const near = damaged(valid, fc.uint8Array({ maxLength: 4 }), Buffer.concat);
    holds(fc.oneof(near, anyBytes), (bytes) => {
      expectValueOrMalformed(() => parseRequest(bytes, framing));
      expectValueOrMalformed(() => parseResponse(5, bytes, framing));
      expectValueOrMalformed(() => parseToken(bytes));
    });
  });

  test.each([
    ['no key byte', '0005', 0, 'cut short'],
    ['an unknown type', '00020020', 32, 'unknown type 2'],
    ['no elements', '00050000', 0, 'right number of bytes'],
    ['part of an element', '00050021', 33, 'right number of bytes'],
    ['a trailing byte', '00050020', 33, 'length of the batch'],
    ['a length in two bytes where one would do', '0005004020', 32, 'shortest form'],
    ['a length in eight bytes', '000500c000000000000020', 32, 'shortest form'],
  ])('a batch with %s is malformed', (_, head, length, text) => {
    const bytes = Buffer.concat([unhex(head), new Uint8Array(length)]);
    expect(() => parseRequest(bytes, 'batch')).toThrow(failure('malformed', text));
  });

  test.each([161, 163])('a token of %i bytes is malformed', (length) => {
    const bytes = Buffer.concat([unhex('0005')], length);
    expect(() => parseToken(bytes)).toThrow(failure('malformed', `${length} bytes, not 162`));
  });
});

test.each([
  ['Basic realm="a, b=\\"c\\""', [['basic', { realm: 'a, b="c"' }]]],
  ['PRIVATETOKEN Token = YQ==', [['privatetoken', { token: 'YQ==' }]]],
  ['A x=1, x=2,,y=""', [['a', { x: '1', y: '' }]]],
  [
    'Negotiate YQ==, B x=1',
    [
      ['negotiate', {}],
      ['b', { x: '1' }],
    ],
  ],
  ['A x=1, ;B y=2', [['a', { x: '1' }]]],
  ['x=1', []],
])('the header %s is read as RFC 9110 has it', (header, expected) => {
  const items = parseAuthHeader(header);
  expect(items.map((item) => [item.scheme, Object.fromEntries(item.parameters)])).toEqual(expected);
});

// At this size a quadratic pattern needs many minutes, and a linear one a fraction of a second.
test('no header makes a parser backtrack without end', async () => {
  const script = String.raw`
    import { challengeIn } from '#sdk/client/site-client.js';
    import { parseAuthHeader } from '#sdk/wire/auth-header.js';
    import { isOnion, mediaTypeOf, siteOf } from '#sdk/wire/names.js';
    const challenge = (header) => challengeIn({ status: 401, headers: { get: () => header } });
    for (const start of ['', 'a ', 'a b="', 'onion']) {
      for (const unit of ['a', ' ', ', ', '=', '\\a', '.', 'a/', 'a b=', 'a="b', '.onion']) {
        const text = start + unit.repeat(1_000_000 / unit.length) + '\0';
        for (const parse of [parseAuthHeader, challenge, mediaTypeOf, isOnion, siteOf]) parse(text);
      }
    }
    console.log('done');`;
  expect(await runScript(script)).toBe('done');
});

test.each([
  [0, 32, 0, 0],
  [3, 4, 12, 1],
  [17, 1, 16, 2],
  [100, 32, 16, 200],
  [work.MAX_PRICE, work.MAX_BATCH, 16, 4_000_000_000],
])('price %i for %i tokens comes to %i proofs of effort %i', (price, tokens, proofs, effort) => {
  const task = work.taskFor({ seed: seeded('seed', 32), price }, seeded('body', 36), tokens);
  expect(task).toMatchObject({ proofs, effort });
});

test.each([
  ['abc.onion', 'abc.onion'],
  ['WWW.Mail.ABC.Onion.:8080', 'abc.onion'],
  ['abc.onion.example', 'abc.onion.example'],
  ['www.notonion:81', 'www.notonion:81'],
  ['Example.COM.', 'example.com'],
  ['example.com:80', 'example.com'],
  ['example.com:443', 'example.com'],
  ['127.0.0.1:8080', '127.0.0.1:8080'],
  ['[::1]:8080', '[::1]:8080'],
  ...['', 'a b', 'a..b', 'a:', 'a:123456', 'u@a', 'a/b', 'a\n', 'é', 'a'.repeat(261)].map(
    (host) => [host, undefined],
  ),
])('the site of %j is %s', (host, site) => {
  expect(siteOf(host)).toBe(site);
  if (site !== undefined) expect(isOnion(host.replace(/:\d+$/, ''))).toBe(site === 'abc.onion');
});

test.each(['1e999', '-1', '0.5'])('%s is no token type in an issuer directory', (type) => {
  const key = `{"token-type":${type},"token-key":"","class":"work","not-before":0,"not-after":0}`;
  expect(() => parseIssuerDirectory(`{"issuer-request-uri":"/","token-keys":[${key}]}`)).toThrow(
    failure('malformed', 'token-type'),
  );
});
