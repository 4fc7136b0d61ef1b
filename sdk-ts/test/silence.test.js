// A connection that goes silent at each step, before the answer or half way through it.

import { setTimeout as delay } from 'node:timers/promises';
import { Postern } from 'postern';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { RETRY } from '#sdk/client/busy.js';
import { SiteClient } from '#sdk/client/site-client.js';
import { pageSender } from '#sdk/client/token-sender.js';
import { download } from '#sdk/net/retries.js';
import { platform } from '#sdk/platform/node.js';
import { failure, setUp, textOf } from './support/fixtures.js';
import { makeKey } from './support/protocol.js';

const GRANT = '10; sealed="AAAA"';
const SHORTEST_DEADLINE_MS = 30_000;

/** The running timers that are long enough to be deadlines. Fake timers would stop Node's `fetch` too. */
let deadlines;

beforeEach(() => {
  const { setTimeout: set, clearTimeout: clear } = globalThis;
  deadlines = new Map();
  vi.spyOn(globalThis, 'setTimeout').mockImplementation((action, ms, ...rest) => {
    const timer = set(action, ms, ...rest);
    if (ms >= SHORTEST_DEADLINE_MS) deadlines.set(timer, action);
    return timer;
  });
  vi.spyOn(globalThis, 'clearTimeout').mockImplementation((timer) => {
    deadlines.delete(timer);
    clear(timer);
  });
  onTestFinished(() => vi.restoreAllMocks());
});

function passDeadlines() {
  for (const [timer, action] of [...deadlines]) {
    clearTimeout(timer);
    action();
  }
}

const SILENCES = {
  'before the answer': () => {},
  'half way through': (response, { status = 200, headers }) =>
    response.writeHead(status === 204 ? 200 : status, headers).write('{'),
};

/** Silences the answers of `route` whose numbers are given. Returns a promise for each hang-up. */
function silence(gate, route, numbers, how, onSilence = passDeadlines) {
  const hangUps = [];
  let count = 0;
  gate.options.tamper[route] = (reply) => {
    if (!numbers.includes(++count)) return reply;
    const raw = (response) => {
      hangUps.push(new Promise((resolve) => response.on('close', resolve)));
      how(response, reply);
      void delay(20).then(onSilence);
    };
    return { raw };
  };
  return hangUps;
}

const paymentsTo = (gate) =>
  new Set(gate.requestsTo('issue').map(({ body }) => body.toString('hex')));
const clientOf = ({ origin }) =>
  new SiteClient({ origin, transport: platform.createTransport(undefined) });

describe.each(Object.entries(SILENCES))('silence %s', (_, how) => {
  test.each([
    ['the directory', 'directory', [1, 2]],
    ['the quote', 'quote', [1, 2]],
    ['the tokens', 'issue', [1, 2]],
  ])('of %s, twice, costs no new work', async (_, route, numbers) => {
    const { gate, postern } = await setUp({ price: 1 });
    const hangUps = silence(gate, route, numbers, how);
    expect(await postern.stock(4)).toBe(4);
    expect(paymentsTo(gate).size).toBe(1);
    expect(await Promise.all(hangUps)).toHaveLength(2);
  });

  test("of a grant's tokens loses none", async () => {
    const { gate, postern } = await setUp({ keys: [makeKey({ keyClass: 'member' })] });
    silence(gate, 'issue', [1, 2], how);
    expect(await postern.claim(GRANT)).toBe(10);
    expect(paymentsTo(gate).size).toBe(1);
  });

  test('of the challenge is tried again', async () => {
    const { gate } = await setUp();
    silence(gate, 'pass', [1, 2], how);
    expect(await clientOf(gate).challenge()).toMatch(/^PrivateToken /);
  });

  test('that lasts ends the call after three tries', async () => {
    const { gate, postern } = await setUp();
    silence(gate, 'issue', [1, 2, 3, 4], how);
    await expect(postern.stock(1)).rejects.toEqual(failure('network', 'took too long'));
    expect(gate.requestsTo('issue')).toHaveLength(3);
  });
});

const [unanswered, halfAnswered] = Object.values(SILENCES);

test('silence at the second reading of the keys loses no tokens', async () => {
  const { firstMs } = RETRY;
  RETRY.firstMs = 0;
  onTestFinished(() => void Object.assign(RETRY, { firstMs }));
  const { gate, postern } = await setUp();
  silence(gate, 'directory', [2], halfAnswered);
  expect(await postern.stock(4)).toBe(4);
  expect(gate.batches).toEqual([4]);
});

test('a pass that is lost in silence is not blamed on the token', async () => {
  const { gate } = await setUp();
  const client = clientOf(gate);
  const challenge = await client.challenge();
  silence(gate, 'pass', [1], unanswered);
  await expect(client.buyPass(challenge)).rejects.toEqual(failure('network', 'lost on the way'));
});

test("a page's question about its pass is asked again", async () => {
  const { gate } = await setUp();
  silence(gate, 'pass', [1, 2], unanswered);
  const request = { url: new URL(gate.origin), init: {} };
  const refusal = new Response(null, { headers: { 'postern-refusal': 'pass-used-up' } });
  expect(await pageSender(clientOf(gate)).needsToken(request, refusal)).toBe(true);
});

test('a refusal that stalls ends the call', async () => {
  const { gate, postern } = await setUp({ refusesTokens: true });
  silence(gate, 'site', [3], halfAnswered);
  await expect(postern.fetch('/')).rejects.toEqual(failure('network', 'took too long'));
});

test('requests that wait for a silent purchase get in with it', async () => {
  const { gate, postern } = await setUp();
  silence(gate, 'issue', [1], unanswered);
  const texts = await Promise.all(['/a', '/b', '/c'].map((path) => textOf(postern.fetch(path))));
  expect(texts).toEqual(['welcome', 'welcome', 'welcome']);
});

test('another client of the same storage does not wait for a silent one', async () => {
  const storage = new Map();
  const { gate, postern } = await setUp({}, { storage });
  const other = new Postern({ origin: gate.origin, storage });
  silence(gate, 'issue', [1], unanswered, () => other.stock(4).then(passDeadlines));
  expect(await postern.stock(1)).toBe(5);
});

test('a response is not held back for a silent claim, which goes on', async () => {
  const site = () => ({ headers: { 'postern-grant': GRANT }, body: 'hello' });
  const keys = [makeKey({ keyClass: 'member' })];
  const { gate, postern } = await setUp({ mode: 'open', keys, site });
  let answer;
  const asked = new Promise((resolve) => {
    answer = resolve;
  });
  gate.options.tamper.issue = () => {
    if (gate.requestsTo('issue').length === 1) passDeadlines();
    return asked;
  };
  expect(await textOf(postern.fetch('/'))).toBe('hello');
  expect(await postern.balance()).toBe(0);
  answer();
  await expect.poll(() => postern.balance(), { timeout: 30_000 }).toBe(10);
});

test('a call that has failed leaves no silent request behind', async () => {
  const { gate, postern } = await setUp();
  const isSilent = new Promise((resolve) => silence(gate, 'quote', [1], unanswered, resolve));
  gate.options.tamper.directory = () => isSilent.then(() => ({ status: 404 }));
  await expect(postern.stock(1)).rejects.toEqual(failure('no-gate'));
  await expect.poll(() => deadlines.size).toBe(0);
  expect(gate.requestsTo('quote')).toHaveLength(1);
});

test('a download that heeds no signal is started again', async () => {
  const load = vi.fn(async () => 'code').mockReturnValueOnce(new Promise(() => {}));
  const loading = download('a script', load);
  passDeadlines();
  expect(await loading).toBe('code');
});
