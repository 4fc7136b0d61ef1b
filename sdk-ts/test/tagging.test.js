/** A gate that tries to mark, drain or swamp its visitor. */

import { describe, expect, test } from 'vitest';
import { closedAfterTest, failure, seeded, setUp, textOf } from './support/fixtures.js';
import { PATHS, startGate } from './support/gate.js';
import { challengeFor, challengeHeader, keyOfToken, makeKey, now } from './support/protocol.js';

const makeKeys = (count) => Array.from({ length: count }, () => makeKey());
const shortKey = makeKey({ publicKey: seeded('short', 31) });

describe('the challenge', () => {
  test.each([
    ['another issuer', { challenge: { issuer: 'xyz.onion' } }, 'foreign-challenge'],
    ['a redemption context', { challenge: { context: seeded('tag', 32) } }, 'foreign-challenge'],
    ['origin info', { challenge: { originInfo: 'visitor7.example' } }, 'foreign-challenge'],
    ['type 0x0001 alone', { challenge: { type: 1 } }, 'foreign-challenge'],
    ['five keys', { namedKeys: makeKeys(5) }, 'too-many-keys'],
    ['a key of the wrong size', { namedKeys: [shortKey] }, 'malformed'],
  ])('with %s gets neither token nor work', async (_, misbehaviour, code) => {
    const { gate, postern } = await setUp();
    await postern.stock(1);
    Object.assign(gate.options, misbehaviour);
    gate.log.length = 0;
    await expect(postern.fetch('/')).rejects.toEqual(failure(code));
    expect(gate.log).toMatchObject([{ route: 'site', token: undefined }]);
    expect(await postern.balance()).toBe(1);
  });

  test.each([
    [5, failure('foreign-challenge')],
    [1, 'welcome'],
    [0x2e96, 'welcome'],
  ])('beside foreign offers of type %i', async (type, outcome) => {
    const extra = challengeHeader(challengeFor({ type, issuer: 'xyz.onion' }), makeKeys(1));
    const site = ({ headers }) => {
      if (headers['www-authenticate']) headers['www-authenticate'] += `, Basic realm="a", ${extra}`;
    };
    const { postern } = await setUp({ tamper: { site } });
    expect(await textOf(postern.fetch('/')).catch((error) => error)).toEqual(outcome);
  });
});

describe('keys', () => {
  test('a response made under another key is discarded', async () => {
    const { gate, postern } = await setUp({ signingKey: makeKey() });
    await expect(postern.fetch('/')).rejects.toEqual(failure('bad-proof'));
    expect(gate.tokensShown()).toEqual([]);
    expect(await postern.balance()).toBe(0);
  });

  test.each([
    ['five keys', makeKeys(5), 'too-many-keys'],
    ['only a future key', [makeKey({ notBefore: now() + 3600 })], 'no-current-key'],
    ['only an expired key', [makeKey({ notAfter: now() - 1 })], 'no-current-key'],
    ['only a member key', [makeKey({ keyClass: 'member' })], 'no-current-key'],
    ['no key', [], 'no-current-key'],
    ['a key of the wrong size', [shortKey], 'malformed'],
  ])('a directory with %s gets no work', async (_, listedKeys, code) => {
    const { gate, postern } = await setUp({ listedKeys });
    await expect(postern.stock(1)).rejects.toEqual(failure(code));
    expect(gate.requestsTo('issue')).toEqual([]);
  });

  test('issuance is under the newest work key that has started, wherever it is listed', async () => {
    const [old, current, future] = [-7200, -60, 3600].map((offset) =>
      makeKey({ notBefore: now() + offset }),
    );
    const keys = [future, old, makeKey({ keyClass: 'member', notBefore: now() }), current];
    const { gate, postern } = await setUp({ keys: [current], listedKeys: keys, namedKeys: keys });
    expect(await textOf(postern.fetch('/'))).toBe('welcome');
    expect(keyOfToken(gate.tokensShown()[0], `127.0.0.1:${gate.port}`, keys)).toBe(current);
  });

  test('a ninth key in a day is refused', async () => {
    const { gate, postern } = await setUp({ passRequests: 1 });
    for (let keys = 1; keys <= 8; keys++) {
      expect(await textOf(postern.fetch('/'))).toBe('welcome');
      gate.rotate();
    }
    await expect(postern.fetch('/')).rejects.toEqual(failure('too-many-keys', '8 keys in a day'));
    await expect(postern.stock(1)).rejects.toEqual(failure('too-many-keys'));
    expect(gate.tokensShown()).toHaveLength(8);
  });

  test('stored tokens are spent while their key is named, and not after', async () => {
    const { gate, postern } = await setUp({ passRequests: 1 });
    await postern.stock(4);
    for (const batches of [[4], [4, 1]]) {
      gate.rotate();
      await textOf(postern.fetch('/'));
      expect(gate.batches).toEqual(batches);
      expect(await postern.balance()).toBe(3);
    }
    expect(gate.tokensShown()).toHaveLength(2);
  });

  test('a fresh token is not spent if no challenge names its key', async () => {
    const { gate, postern } = await setUp({ namedKeys: makeKeys(1) });
    await expect(postern.fetch('/')).rejects.toEqual(failure('no-current-key'));
    expect(gate.tokensShown()).toEqual([]);
    expect(gate.batches).toEqual([1]);
    // Nor is it kept, for the site to name its key on a later visit.
    expect(await postern.balance()).toBe(0);
  });
});

describe('directory, quote and issuance', () => {
  test("carry no cookie, login or other header of the caller's, and set no pass", async () => {
    const plant = ({ headers }) => void Object.assign(headers, { 'set-cookie': 'postern=marked' });
    const tamper = { directory: plant, quote: plant, issue: plant };
    const { gate, postern } = await setUp({ passRequests: 1, tamper });
    const headers = { cookie: 'user=mine', authorization: 'Bearer mine', 'x-app': 'mine' };
    for (let page = 0; page < 2; page++) await textOf(postern.fetch('/', { headers }));
    await postern.stock(1);

    const anonymous = gate.log.filter(({ route }) => route !== 'site');
    expect(anonymous).toHaveLength(10);
    for (const request of anonymous) expect(request.headers).not.toHaveProperty('cookie');
    expect(JSON.stringify(anonymous)).not.toContain('mine');
    expect(JSON.stringify(gate.log)).not.toContain('marked');
  });

  test.each([
    ['the directory', (url) => ({ requestUri: url }), 'malformed'],
    ...[
      ['directory', 'no-gate'],
      ['quote', 'no-gate'],
      ['issue', 'issuance-refused'],
    ].map(([route, code]) => [
      `a redirect of the ${route} request`,
      (location) => ({ tamper: { [route]: () => ({ status: 307, headers: { location } }) } }),
      code,
    ]),
  ])('are not sent to another origin by %s', async (_, misbehave, code) => {
    const other = closedAfterTest(await startGate());
    const { postern } = await setUp(misbehave(other.origin + PATHS.issue));
    await expect(postern.stock(1)).rejects.toEqual(failure(code));
    expect(other.log).toEqual([]);
  });
});

describe('draining', () => {
  test('endless challenges cost a request two tokens', async () => {
    const { postern } = await setUp({ refusesTokens: true });
    await postern.stock(4);
    await expect(postern.fetch('/')).rejects.toEqual(failure('token-refused', '"token-forged"'));
    expect(await postern.balance()).toBe(2);
  });

  test.each([
    ['gives no pass', { givesPasses: false }],
    ['refuses every token', { refusesTokens: true }],
  ])('a gate that %s gets twelve tokens a minute', async (_, options) => {
    const { gate, postern } = await setUp(options);
    await postern.stock(16);
    await Promise.allSettled(Array.from({ length: 14 }, () => textOf(postern.fetch('/'))));
    await expect(postern.fetch('/')).rejects.toEqual(failure('spend-limit'));
    expect(gate.tokensShown()).toHaveLength(12);
    expect(await postern.balance()).toBe(4);
  });

  test('the cap holds for tokens earned on demand, before any work is done', async () => {
    const { gate, postern } = await setUp({ givesPasses: false });
    for (let page = 0; page < 12; page++) await textOf(postern.fetch('/'));
    await expect(postern.fetch('/')).rejects.toEqual(failure('spend-limit'));
    expect(gate.batches).toHaveLength(12);
  });
});

describe('what the gate says', () => {
  /** A megabyte and no end, so a client that reads to the end never returns. */
  const unending = (reply) => ({ ...reply, body: (response) => response.write('x'.repeat(1e6)) });

  test.each(['directory', 'quote', 'issue'])('a huge %s reply is cut off', async (route) => {
    const { postern } = await setUp({ tamper: { [route]: unending } });
    await expect(postern.stock(1)).rejects.toEqual(failure('malformed', 'too long'));
  });

  test('a huge refusal is cut off, and 200 characters are quoted', async () => {
    const { postern } = await setUp({ refusesTokens: true, tamper: { site: unending } });
    const quoted = `"${'x'.repeat(200)}"`;
    await expect(postern.fetch('/')).rejects.toEqual(failure('token-refused', quoted));
  });

  test.each([
    ['site', 401, 'token-refused'],
    ['quote', 503, 'issuance-refused'],
    ['issue', 403, 'issuance-refused'],
  ])('a refusal on the %s route cannot steer a terminal', async (route, status, code) => {
    const body = '\x1b[2Jno\x07\r\u009b\u202e way\nsecond line';
    const refuse = ({ headers }) => ({
      status,
      headers: { ...headers, 'content-type': 'text/plain' },
      body,
    });
    const { postern } = await setUp({ refusesTokens: true, tamper: { [route]: refuse } });
    await expect(postern.fetch('/')).rejects.toEqual(failure(code, `${status}, "[2Jno way"`));
  });
});
