import { Postern } from 'postern';
import { describe, expect, test } from 'vitest';
import { failure, runScript, seeded, setUp, textOf } from './support/fixtures.js';
import { challengeFor, challengeHeader, makeKey } from './support/protocol.js';

const times = (count, action) => Promise.all(Array.from({ length: count }, action));

describe('on a calm day', () => {
  test('one request is sent, and nothing is earned or stored', async () => {
    const storage = new Map();
    const { gate, postern } = await setUp({ mode: 'open' }, { storage });
    const response = await postern.fetch('/a%2Fb?c=d#e');
    expect([response.redirected, await response.text()]).toEqual([false, 'welcome']);
    expect(gate.log).toMatchObject([{ url: '/a%2Fb?c=d', headers: { 'postern-token': 'none' } }]);
    expect(storage.size).toBe(0);
  });

  test.each([
    [200, challengeHeader(challengeFor({ issuer: 'abc.onion' }), [makeKey()])],
    [401, 'Basic realm="members"'],
    [401, 'Basic realm="members, PrivateToken holders"'],
  ])('status %i with %s is handed to the caller', async (status, header) => {
    const site = () => ({ status, headers: { 'www-authenticate': header } });
    const { gate, postern } = await setUp({ mode: 'open', site });
    expect((await postern.fetch('/')).status).toBe(status);
    expect(gate.log).toHaveLength(1);
  });
});

describe('when challenged', () => {
  test.each([0, 1, 40])('it pays a price of %i and gets the page', async (price) => {
    const { gate, postern } = await setUp({ price });
    const fractions = [];
    const onProgress = ({ fraction }) => fractions.push(fraction);
    expect(await textOf(postern.fetch('/page', { onProgress }))).toBe('welcome');
    expect(gate.batches).toEqual([1]);
    expect(gate.admitted).toHaveLength(1);
    expect(gate.admitted[0].headers.authorization).toMatch(/^PrivateToken token="[\w-]{216}"$/);
    expect(fractions.at(-1)).toBe(price === 0 ? undefined : 1);
  });

  const bytes = Buffer.from(seeded('upload', 300_000));
  const post = (body) => ({ method: 'POST', body, duplex: 'half' });

  test.each([
    ['a string', () => ['/', post('grüße')], Buffer.from('grüße')],
    ['bytes', () => ['/', post(bytes.subarray(1))], bytes.subarray(1)],
    ['a stream', () => ['/', post(new Blob([bytes]).stream())], bytes],
    ['a Request', (origin) => [new Request(origin, post(bytes))], bytes],
    ['nothing', () => ['/', post(null)], Buffer.of()],
  ])('a body of %s reaches the site once and whole', async (_, call, expected) => {
    const { gate, postern } = await setUp();
    expect(await textOf(postern.fetch(...call(gate.origin)))).toBe('welcome');
    expect(gate.admitted.map(({ method }) => method)).toEqual(['POST']);
    expect(gate.admitted[0].body.equals(expected)).toBe(true);
  });

  test('a form keeps the boundary that its Content-Type names', async () => {
    const { gate, postern } = await setUp();
    const form = new FormData();
    form.set('title', 'grüße');
    form.set('file', new Blob([bytes]), 'upload.bin');
    await textOf(postern.fetch('/', post(form)));
    const [{ body, headers }] = gate.admitted;
    const received = await new Response(body, { headers }).formData();
    expect(received.get('title')).toBe('grüße');
    expect(Buffer.from(await received.get('file').arrayBuffer()).equals(bytes)).toBe(true);
  });

  test('the token travels in Postern-Token if Authorization is taken', async () => {
    const { gate, postern } = await setUp();
    await textOf(postern.fetch('/', { headers: { authorization: 'Bearer mine' } }));
    const [token] = gate.tokensShown();
    expect(gate.admitted).toMatchObject([
      { headers: { authorization: 'Bearer mine', 'postern-token': token } },
    ]);
  });

  test("the pass is used, beside the caller's cookies, until it runs out", async () => {
    const { gate, postern } = await setUp({ passRequests: 3 });
    for (let page = 0; page < 4; page++) {
      await textOf(postern.fetch('/', { headers: { cookie: 'postern=old; theme=dark' } }));
    }
    expect(gate.admitted.map(({ token }) => Boolean(token))).toEqual([true, false, false, true]);
    expect(gate.admitted[1].headers.cookie).toMatch(/^theme=dark; postern=[\w-]{22}$/);
  });

  test('requests made together share one token', async () => {
    const { gate, postern } = await setUp({ price: 1 });
    const texts = await times(20, (_, page) => textOf(postern.fetch(`/${page}`)));
    expect(texts).toEqual(Array(20).fill('welcome'));
    expect(gate.admitted).toHaveLength(20);
    expect(gate.batches).toEqual([1]);
    expect(gate.tokensShown()).toHaveLength(1);
  });

  test('a stored token that was spent elsewhere is replaced', async () => {
    const storage = new Map();
    const { gate, postern } = await setUp({}, { storage });
    await postern.stock(1);
    await textOf(new Postern({ origin: gate.origin, storage: new Map(storage) }).fetch('/'));
    expect(await textOf(postern.fetch('/'))).toBe('welcome');
    expect(gate.tokensShown()).toHaveLength(3);
  });

  test.each(['site', 'quote'])('a new key just after the %s request is no error', async (route) => {
    const { gate, postern } = await setUp();
    let listed;
    const directoryRead = new Promise((resolve) => {
      listed = resolve;
    });
    gate.options.tamper.directory = () => listed();
    gate.options.tamper[route] = async () => {
      delete gate.options.tamper[route];
      if (route === 'quote') await directoryRead;
      gate.rotate();
    };
    expect(await textOf(postern.fetch('/'))).toBe('welcome');
    expect(gate.batches).toEqual([1]);
  });

  test('a refusal that breaks off is a network error', async () => {
    const body = (response) => response.write('half', () => response.destroy());
    const site = (reply, { token }) => (token ? { ...reply, body } : reply);
    const { postern } = await setUp({ refusesTokens: true, tamper: { site } });
    await expect(postern.fetch('/')).rejects.toEqual(failure('network'));
  });
});

describe('abort', () => {
  test.each(['site', 'directory', 'quote', 'issue'])('ends a wait for the %s', async (route) => {
    const controller = new AbortController();
    const stall = () => ({ body: () => controller.abort(new Error('enough')) });
    const { postern } = await setUp({ tamper: { [route]: stall } });
    await expect(postern.fetch('/', { signal: controller.signal })).rejects.toThrow(/^enough$/);
  });

  test('ends the wait for a body that never comes', async () => {
    const { gate, postern } = await setUp();
    const controller = new AbortController();
    const init = { method: 'POST', body: new ReadableStream(), duplex: 'half' };
    const outcome = postern.fetch('/', { ...init, signal: controller.signal });
    controller.abort();
    await expect(outcome).rejects.toBe(controller.signal.reason);
    expect(gate.log).toEqual([]);
  });

  test("works through a Request's own signal", async () => {
    const { gate, postern } = await setUp();
    const signal = AbortSignal.abort();
    await expect(postern.fetch(new Request(gate.origin, { signal }))).rejects.toBe(signal.reason);
    expect(gate.log).toEqual([]);
  });

  test('of the request that is solving leaves the others to carry on', async () => {
    const { gate, postern } = await setUp({ price: 1e9 });
    const controller = new AbortController();
    let second;
    const onProgress = () => {
      gate.options.price = 0;
      gate.options.tamper.site = () => controller.abort();
      second ??= postern.fetch('/second');
    };
    const first = postern.fetch('/first', { signal: controller.signal, onProgress });
    await expect(first).rejects.toMatchObject({ name: 'AbortError' });
    expect(await textOf(second)).toBe('welcome');
    expect(gate.admitted.map(({ url }) => url)).toEqual(['/second']);
  });
});

describe('misuse', () => {
  const origin = 'http://abc.onion';

  test.each([
    [undefined, 'origin'],
    [{ origin: 'abc.onion' }, 'origin'],
    [{ origin: 'ftp://abc.onion' }, 'origin'],
    [{ origin, maxSeconds: 0 }, 'maxSeconds'],
    [{ origin, maxSeconds: Number.NaN }, 'maxSeconds'],
    [{ origin, socks: '9050' }, 'HOST:PORT'],
    [{ origin, socks: '127.0.0.1:65536' }, 'HOST:PORT'],
    [{ origin, socks: 'abc.onion:9050' }, 'HOST:PORT'],
    [{ origin, storage: 'wallet.json' }, 'get and set'],
    [{ origin, storage: { getItem() {}, setItem() {} } }, 'get and set'],
  ])('new Postern(%j) is refused', (options, text) => {
    expect(() => new Postern(options)).toThrow(failure('invalid-argument', text));
  });

  test.each([
    ['another site', (postern) => postern.fetch('//xyz.onion/'), 'xyz.onion is not part of'],
    ['no URL', (postern) => postern.fetch('http://'), 'Invalid URL'],
    ['a GET with a body', (postern) => postern.fetch('/', { body: 'x' }), 'body'],
    ['a negative count', (postern) => postern.stock(-1), 'whole number'],
    ['a fraction', (postern) => postern.stock(1.5), 'whole number'],
  ])('%s is refused', async (_, call, text) => {
    await expect(call(new Postern({ origin }))).rejects.toEqual(failure('invalid-argument', text));
  });
});

test('importing and constructing change no global and start nothing', async () => {
  const script = `
    import { createHook } from 'node:async_hooks';
    // Node loads its fetch on first mention, which adds globals of its own.
    void Request;
    const globals = new Set(Reflect.ownKeys(globalThis));
    const events = process.eventNames().length;
    const started = [];
    const note = (kind) => /Timeout|WORKER|TCP|GETADDR|PROCESS|wasm/.test(kind) && started.push(kind);
    createHook({ init: (id, kind) => note(kind) }).enable();
    const compile = WebAssembly.compile;
    WebAssembly.compile = (bytes) => note('wasm') && compile(bytes);
    const { Postern } = await import('postern');
    await import('postern/equix');
    await new Postern({ origin: 'http://abc.onion' }).balance();
    const added = Reflect.ownKeys(globalThis).filter((key) => !globals.has(key)).map(String);
    console.log(JSON.stringify([added, started, process.eventNames().length - events]));`;
  expect(JSON.parse(await runScript(script))).toEqual([[], [], 0]);
});

test('a process that has been through the gate exits by itself', async () => {
  const { gate } = await setUp({ price: 2 });
  const script = `
    import { Postern } from 'postern';
    console.log(await (await new Postern({ origin: process.argv[1] }).fetch('/')).text());`;
  expect(await runScript(script, gate.origin)).toBe('welcome');
});
