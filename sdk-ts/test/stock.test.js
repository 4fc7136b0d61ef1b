import { setImmediate as nextTurn } from 'node:timers/promises';
import { Postern } from 'postern';
import { describe, expect, test } from 'vitest';
import { SiteClient } from '#sdk/client/site-client.js';
import { platform } from '#sdk/platform/node.js';
import { failure, setUp, textOf } from './support/fixtures.js';

const siteClient = ({ origin }, storage) =>
  new SiteClient({ origin, storage, transport: platform.createTransport(undefined) });

describe('stock', () => {
  test.each([
    [0, 64, []],
    [3, 64, [1, 1, 1]],
    [53, 64, [32, 16, 4, 1]],
    [32, 31, [16, 16]],
    [8, 7, [4, 4]],
  ])('%i tokens, at most %i a batch, come as %j', async (count, maxBatch, batches) => {
    const { gate, postern } = await setUp({ maxBatch });
    expect(await postern.stock(count)).toBe(count);
    expect(gate.batches).toEqual(batches);
  });

  test('reports progress over all batches, and the tokens spare later work', async () => {
    const { gate, postern } = await setUp({ price: 5 });
    const fractions = [];
    await postern.stock(5, { onProgress: ({ fraction }) => fractions.push(fraction) });
    expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
    expect(fractions).toContain(0.8);
    expect(fractions.at(-1)).toBe(1);
    expect(await textOf(postern.fetch('/'))).toBe('welcome');
    expect(await postern.balance()).toBe(4);
    expect(gate.batches).toEqual([4, 1]);
  });

  test('keeps the batches that came before a failure', async () => {
    const { gate, postern } = await setUp();
    gate.options.tamper.issue = () => (gate.batches.length > 1 ? { status: 503 } : undefined);
    await expect(postern.stock(8)).rejects.toEqual(failure('issuance-refused', 'status 503'));
    expect(await postern.balance()).toBe(4);
  });

  test('gives up on an absurd price', async () => {
    const { gate, postern } = await setUp({ price: 1e9 });
    await expect(postern.stock(1)).rejects.toEqual(failure('too-expensive', '280 seconds'));
    expect(gate.requestsTo('issue')).toEqual([]);
  });

  test('a lost reply costs no new work', async () => {
    const { gate, postern } = await setUp({ price: 2, lostReplies: 2 });
    expect(await postern.stock(4)).toBe(4);
    const sent = gate
      .requestsTo('issue')
      .map(({ body, headers }) => [body, headers['postern-work']]);
    expect(sent).toEqual([sent[0], sent[0], sent[0]]);
    expect(gate.requestsTo('quote')).toHaveLength(1);
  });

  const expired = { status: 403, headers: { 'postern-refusal': 'quote-expired' } };

  test.each([
    ['replies that are always lost', { lostReplies: 9 }, 'network', 3],
    ['quotes that always expire', { tamper: { issue: () => expired } }, 'issuance-refused', 2],
    ['a page for a reply', { tamper: { issue: () => ({ body: 'hi' }) } }, 'issuance-refused', 1],
    ['a busy gate', { tamper: { quote: () => ({ status: 429 }) } }, 'issuance-refused', 0],
    ['no directory', { tamper: { directory: () => ({ status: 404 }) } }, 'no-gate', 0],
    ['a page for a quote', { tamper: { quote: () => ({ body: '<html>' }) } }, 'malformed', 0],
  ])('stops at %s', async (_, options, code, attempts) => {
    const { gate, postern } = await setUp(options);
    await expect(postern.stock(1)).rejects.toEqual(failure(code));
    expect(gate.requestsTo('issue')).toHaveLength(attempts);
  });
});

test('a pass can be bought without a visit', async () => {
  const { gate } = await setUp();
  const client = siteClient(gate);
  await client.buyPass(await client.challenge());
  expect(await client.challenge()).toBeUndefined();
  expect(gate.tokensShown()).toHaveLength(1);
  expect(gate.admitted).toEqual([]);
});

describe('storage', () => {
  function slowStorage() {
    const map = new Map();
    return {
      get: (key) => nextTurn(map.get(key) ?? null),
      set: (key, value) => nextTurn().then(() => map.set(key, value)),
    };
  }

  test('clients that share it lose no token and spend none twice', async () => {
    const { gate } = await setUp();
    const options = { origin: gate.origin, storage: slowStorage() };
    const clients = Array.from({ length: 6 }, () => new Postern(options));
    await Promise.all(clients.map((client) => client.stock(2)));
    await Promise.all(clients.map((client) => textOf(client.fetch('/'))));
    expect(gate.tokensShown()).toHaveLength(6);
    expect(gate.admitted).toHaveLength(6);
    expect(await new Postern(options).balance()).toBe(6);
  });

  test('a token earned for a request is not lost to another client', async () => {
    const { gate } = await setUp();
    const [map, taken] = [new Map(), []];
    const storage = {
      get: (key) => map.get(key),
      set(key, value) {
        map.set(key, value);
        const keys = JSON.parse(value).purses.map((purse) => purse.key);
        taken.push(siteClient(gate, storage).wallet.take(keys));
      },
    };
    expect(await textOf(new Postern({ origin: gate.origin, storage }).fetch('/'))).toBe('welcome');
    expect((await Promise.all(taken)).filter(Boolean)).toEqual([]);
  });

  test('sites that share it keep their tokens apart', async () => {
    const storage = new Map();
    const [first, second] = [await setUp({}, { storage }), await setUp({}, { storage })];
    second.gate.options.keys = first.gate.options.keys;
    await first.postern.stock(4);
    await textOf(second.postern.fetch('/'));
    expect([await first.postern.balance(), await second.postern.balance()]).toEqual([4, 0]);
  });

  test.each(['get', 'set'])('while %s fails no token is spent, or lost', async (method) => {
    const storage = slowStorage();
    const { gate, postern } = await setUp({}, { storage });
    await postern.stock(1);
    const working = storage[method];
    storage[method] = () => Promise.reject(new Error('the disk is full'));
    await expect(postern.fetch('/')).rejects.toEqual(failure('storage', 'the disk is full'));
    expect(gate.tokensShown()).toEqual([]);
    storage[method] = working;
    expect(await textOf(postern.fetch('/'))).toBe('welcome');
    expect(gate.batches).toEqual([1]);
  });

  test.each([
    ['', 'not JSON'],
    ['{"version":1,"purses":[{"key":', 'not JSON'],
    ['null', 'invalid body'],
    ['{"version":1,"purses":7}', 'invalid purses'],
    ['{"version":2}', 'a later version'],
  ])('holding %j is left as it is', async (text, cause) => {
    const written = [];
    const storage = { get: () => text, set: (_, value) => written.push(value) };
    const { gate, postern } = await setUp({}, { storage });
    for (const call of [
      () => postern.balance(),
      () => postern.stock(1),
      () => postern.fetch('/'),
    ]) {
      await expect(call()).rejects.toEqual(failure('storage', cause));
    }
    expect(written).toEqual([]);
    expect(gate.requestsTo('issue')).toEqual([]);
  });
});
