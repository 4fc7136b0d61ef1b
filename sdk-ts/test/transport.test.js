import dns from 'node:dns';
import { Postern } from 'postern';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { closedAfterTest, failure, setUp, textOf } from './support/fixtures.js';
import { startGate } from './support/gate.js';
import { startSocks } from './support/socks.js';

const ONION = `${'a'.repeat(56)}.onion`;

/** A site whose front page redirects. */
function redirecting(status, location) {
  return ({ url }) => (url === '/' ? { status, headers: { location } } : { body: 'arrived' });
}

// No name leaves this process, even if the client is at fault.
const resolver = vi.fn((_name, callback) => callback(new Error('DNS was asked')));

beforeEach(() => {
  const { lookup } = dns;
  resolver.mockClear();
  vi.spyOn(dns, 'lookup').mockImplementation((name, ...rest) =>
    name === '127.0.0.1' ? lookup(name, ...rest) : resolver(name, rest.at(-1)),
  );
});

afterEach(() => vi.restoreAllMocks());

describe('redirects', () => {
  test.each([
    ['POST', 301, 'GET'],
    ['POST', 302, 'GET'],
    ['POST', 303, 'GET'],
    ['POST', 307, 'POST'],
    ['POST', 308, 'POST'],
    ['PUT', 302, 'PUT'],
    ['PUT', 303, 'GET'],
  ])('%s, %i and a new challenge lead to one %s of the target', async (method, status, next) => {
    const { gate, postern } = await setUp({ site: redirecting(status, '/next'), passRequests: 1 });
    const response = await postern.fetch('/', { method, body: 'order' });
    expect(response).toMatchObject({ redirected: true, url: `${gate.origin}/next` });
    expect(await response.text()).toBe('arrived');
    expect(gate.admitted.map((each) => [each.method, each.url, String(each.body)])).toEqual([
      [method, '/', 'order'],
      [next, '/next', next === 'GET' ? '' : 'order'],
    ]);
    expect('content-type' in gate.admitted[1].headers).toBe(next !== 'GET');
    expect(new Set(gate.tokensShown()).size).toBe(2);
  });

  test('another origin gets no token, pass or login, and its challenge no answer', async () => {
    const other = closedAfterTest(await startGate());
    const { postern } = await setUp({ site: redirecting(307, other.origin) });
    await postern.stock(4);
    const names = ['authorization', 'proxy-authorization', 'cookie', 'postern-token'];
    const headers = names.map((name) => [name, 'secret']);
    expect((await postern.fetch('/', { headers })).status).toBe(401);
    expect(other.log).toHaveLength(1);
    expect(names.filter((name) => name in other.log[0].headers)).toEqual([]);
    expect(await postern.balance()).toBe(3);
  });

  test('a pass from https does not follow a redirect to http', async () => {
    const headers = { location: 'http://site.test/', 'set-cookie': 'postern=secret; Secure' };
    const fetch = vi
      .spyOn(globalThis, 'fetch')
      .mockImplementation(async ({ protocol }) =>
        protocol === 'https:' ? new Response(null, { status: 302, headers }) : new Response(),
      );
    const postern = new Postern({ origin: 'https://site.test' });
    await postern.fetch('/');
    await postern.fetch('/');
    const cookies = fetch.mock.calls.map(([, init]) => init.headers.get('cookie'));
    expect(cookies).toEqual([null, null, 'postern=secret', null]);
  });

  test('a Location in raw UTF-8 is read as browsers read it', async () => {
    const location = Buffer.from('/grüße').toString('latin1');
    const { gate, postern } = await setUp({ mode: 'open', site: redirecting(302, location) });
    await textOf(postern.fetch('/'));
    expect(gate.admitted[1].url).toBe('/gr%C3%BC%C3%9Fe');
  });

  test('a redirect whose body has broken off is still followed', async () => {
    const body = new ReadableStream({ start: (stream) => stream.error(new Error('terminated')) });
    vi.spyOn(globalThis, 'fetch')
      .mockResolvedValueOnce(new Response(body, { status: 302, headers: { location: '/next' } }))
      .mockResolvedValueOnce(new Response('arrived'));
    expect(await textOf(new Postern({ origin: 'http://site.test' }).fetch('/'))).toBe('arrived');
  });

  test("redirect: 'manual' hands the redirect over", async () => {
    const { gate, postern } = await setUp({ site: redirecting(302, '/next') });
    expect((await postern.fetch('/', { redirect: 'manual' })).status).toBe(302);
    expect(gate.admitted).toHaveLength(1);
  });

  test.each([
    ['/next', 'error', 'the site redirected', 1],
    ['/', 'follow', 'more than 20 times', 21],
    ['data:,hello', 'follow', 'no http URL', 1],
    ['http://', 'follow', 'no http URL', 1],
  ])('to %s with redirect: %s fails', async (location, redirect, text, requests) => {
    const { gate, postern } = await setUp({ site: redirecting(302, location) });
    await expect(postern.fetch('/', { redirect })).rejects.toEqual(failure('network', text));
    expect(gate.admitted).toHaveLength(requests);
  });
});

describe('without a proxy', () => {
  test.each([ONION, `www.${ONION.toUpperCase()}.`])('%s never reaches DNS', async (host) => {
    const direct = new Postern({ origin: `http://${host}` });
    const { postern } = await setUp({ site: redirecting(302, `http://${host}/`) });
    for (const call of [() => direct.fetch('/'), () => direct.stock(1), () => postern.fetch('/')]) {
      await expect(call()).rejects.toEqual(failure('needs-proxy', 'SOCKS port'));
    }
    expect(resolver).not.toHaveBeenCalled();
  });

  test('any other name does, and the failure names its cause', async () => {
    const outcome = new Postern({ origin: 'http://site.test' }).fetch('/');
    await expect(outcome).rejects.toEqual(failure('network', 'site.test: DNS was asked'));
  });
});

describe('through SOCKS', () => {
  async function setUpProxy(gateOptions) {
    const gate = closedAfterTest(await startGate(gateOptions));
    const socks = closedAfterTest(await startSocks(gate.port));
    const connect = () => new Postern({ origin: `http://${ONION}`, socks: socks.address });
    return { gate, socks, connect };
  }

  test('the proxy is given every name, and tokens hold for subdomains', async () => {
    const { socks, connect } = await setUpProxy({
      site: redirecting(302, `http://www.${ONION}:8080/next`),
    });
    expect(await textOf(connect().fetch('/'))).toBe('arrived');
    const targets = new Set(socks.log.map(({ name, port }) => `${name}:${port}`));
    expect([...targets]).toEqual([`${ONION}:80`, `www.${ONION}:8080`]);
    expect(resolver).not.toHaveBeenCalled();
  });

  test('each client, each call of stock and the check of each batch has a circuit of its own', async () => {
    const { socks, connect } = await setUpProxy();
    const postern = connect();
    const logins = () => new Set(socks.log.map(({ login }) => login)).size;
    for (const [action, expected] of [
      [() => textOf(postern.fetch('/')), 1],
      [() => postern.stock(5), 4],
      [() => postern.stock(1), 6],
      [() => Promise.all([1, 2, 3, 4].map(() => textOf(postern.fetch('/')))), 6],
      [() => textOf(connect().fetch('/')), 7],
    ]) {
      await action();
      expect(logins()).toBe(expected);
    }
  });

  test('passes are kept for 64 origins at most', async () => {
    const site = () => ({ headers: { 'set-cookie': 'postern=pass' } });
    const { gate, connect } = await setUpProxy({ mode: 'open', site });
    const postern = connect();
    for (const host of [...Array(65).keys(), 1, 0]) {
      await textOf(postern.fetch(`http://n${host}.${ONION}/`));
    }
    const cookies = gate.log.slice(-2).map(({ headers }) => headers.cookie);
    expect(cookies).toEqual(['postern=pass', undefined]);
  });

  test('a site that the proxy cannot reach is not tried directly', async () => {
    const socks = closedAfterTest(await startSocks());
    const postern = new Postern({ origin: 'https://site.test', socks: socks.address });
    await expect(postern.fetch('/')).rejects.toEqual(failure('network', 'through the SOCKS proxy'));
    expect(socks.log).toMatchObject([{ name: 'site.test', port: 443 }]);
    expect(resolver).not.toHaveBeenCalled();
  });
});
