/** What keeps a site from knowing a visitor again, with no directory to ask. */

import { Postern } from 'postern';
import { describe, expect, onTestFinished, test } from 'vitest';
import { RETRY } from '#sdk/client/busy.js';
import { SiteClient } from '#sdk/client/site-client.js';
import { platform } from '#sdk/platform/node.js';
import { closedAfterTest, failure, setUp, textOf } from './support/fixtures.js';
import { startGate } from './support/gate.js';
import { DAY, makeKey, now } from './support/protocol.js';
import { startSocks } from './support/socks.js';

const GRANT = '10; sealed="AAAA"';

/** A gate with a member key, which takes any grant as payment. Its site grants on every page. */
async function setUpGranting() {
  return closedAfterTest(
    await startGate({
      mode: 'open',
      keys: [makeKey({ keyClass: 'member' })],
      site: () => ({ headers: { 'postern-grant': GRANT } }),
    }),
  );
}

/** Changes the gate's options once it has answered an issuance. */
function afterIssuance(gate, change) {
  gate.options.tamper.issue = () => void Object.assign(gate.options, change(gate.options.keys[0]));
}

describe('a grant that fetch meets', () => {
  test('is claimed on a second circuit, and its key read again on a third', async () => {
    const gate = await setUpGranting();
    const socks = closedAfterTest(await startSocks(gate.port));
    const postern = new Postern({ origin: 'http://site.test', socks: socks.address });
    await textOf(postern.fetch('/login'));
    expect(await postern.balance('member')).toBe(10);
    const circuits = [...new Set(gate.log.map(socks.circuitOf))];
    expect(gate.log.map((it) => [it.route, circuits.indexOf(socks.circuitOf(it))])).toEqual([
      ['site', 0],
      ['directory', 1],
      ['issue', 1],
      ['directory', 2],
    ]);
  });

  test('is claimed on new connections where there is no proxy', async () => {
    const gate = await setUpGranting();
    // Leaves idle connections in Node's pool.
    await Promise.all([1, 2, 3, 4].map(() => textOf(fetch(gate.origin))));
    await textOf(new Postern({ origin: gate.origin }).fetch('/login'));
    const claiming = gate.log.filter(({ route }) => route !== 'site');
    const sharing = ({ peerPort }) => gate.log.filter((it) => it.peerPort === peerPort).length;
    expect(claiming.map(sharing)).toEqual([1, 1, 1]);
  });
});

describe.each([
  ['work', async () => closedAfterTest(await startGate()), (postern) => postern.stock(4), 4],
  ['member', setUpGranting, (postern) => postern.claim(GRANT), 10],
])('%s tokens', (keyClass, startSite, obtain, count) => {
  const another = (fields) => makeKey({ keyClass, ...fields });
  async function obtainWhile(change) {
    const gate = await startSite();
    const postern = new Postern({ origin: gate.origin });
    afterIssuance(gate, change);
    const outcome = await obtain(postern).catch((error) => error);
    return [outcome, await postern.balance(), gate.batches.length];
  }

  test.each([
    ['another key', () => [another()]],
    ['their key as the one before', (key) => [another({ notBefore: now() - 1800 }), key]],
    ['another start', (key) => [{ ...key, notBefore: key.notBefore + 1 }]],
    ['another end', (key) => [{ ...key, notAfter: key.notAfter + 1 }]],
    ['another class', (key) => [another(), { ...key, keyClass: 'gold' }]],
  ])('are dropped if the second reading shows %s', async (_, list) => {
    const outcome = await obtainWhile((key) => ({ listedKeys: list(key) }));
    expect(outcome).toEqual([failure('key-contradicted', 'could mark you'), 0, 1]);
  });

  test('are dropped if their key is listed only as the one before a new one', async () => {
    const change = (key) => ({ keys: [another({ notBefore: now() + 110 }), key] });
    expect(await obtainWhile(change)).toEqual([failure('no-current-key'), 0, 1]);
  });

  test('that a rotation has just voided are dropped, with no accusation', async () => {
    const change = () => ({ keys: [another({ notBefore: now() })] });
    expect(await obtainWhile(change)).toEqual([failure('no-current-key'), 0, 1]);
  });

  test('outlast an outage of a second before the second reading', async () => {
    let until;
    const directory = () => {
      until ??= performance.now() + 900;
      return performance.now() < until ? { body: (response) => response.destroy() } : undefined;
    };
    expect(await obtainWhile(() => ({ tamper: { directory } }))).toEqual([count, count, 1]);
  });

  test('are dropped if no second reading can be had', async () => {
    const { firstMs } = RETRY;
    RETRY.firstMs = 0;
    onTestFinished(() => void Object.assign(RETRY, { firstMs }));
    const directory = () => ({ body: (response) => response.destroy() });
    const outcome = await obtainWhile(() => ({ tamper: { directory } }));
    expect(outcome).toEqual([failure('network'), 0, 1]);
  });

  test('are stored with no more life than a default gate gives', async () => {
    const [gate, storage] = [await startSite(), new Map()];
    gate.options.keys = [another({ notAfter: now() + 3650 * DAY })];
    const written = [];
    const set = (key, value) => {
      written.push(...JSON.parse(value).purses.map(({ notAfter }) => notAfter));
      storage.set(key, value);
    };
    await obtain(
      new Postern({ origin: gate.origin, storage: { get: (key) => storage.get(key), set } }),
    );
    const days = (Math.max(...written) - now()) / DAY;
    expect(Math.floor(days)).toBe(keyClass === 'member' ? 60 : 2);
  });
});

test('a token that is spent at once costs no second reading', async () => {
  const { gate, postern } = await setUp();
  await textOf(postern.fetch('/'));
  expect(gate.requestsTo('directory')).toHaveLength(1);
});

describe('a new token', () => {
  test("travels with the caller's cookies and none of the gate's", async () => {
    const { gate, postern } = await setUp({ passRequests: 1 });
    await textOf(postern.fetch('/'));
    await textOf(postern.fetch('/'));
    const cookie = 'postern=old; theme=dark; postern-waiting=1';
    await textOf(postern.fetch('/', { headers: { cookie, authorization: 'Bearer mine' } }));
    expect(gate.admitted.map(({ headers }) => headers.cookie)).toEqual([
      undefined,
      undefined,
      'theme=dark',
    ]);
  });

  test('buys a pass without the one before', async () => {
    const { gate } = await setUp({ passRequests: 1 });
    const client = new SiteClient({ origin: gate.origin, transport: platform.createTransport() });
    for (const _ of [1, 2]) await client.buyPass(await client.challenge());
    const purchases = gate.log.filter(({ token }) => token);
    expect(purchases.map(({ headers }) => headers.cookie)).toEqual([undefined, undefined]);
  });
});
