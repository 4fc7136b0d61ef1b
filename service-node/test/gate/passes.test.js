import { once } from 'node:events';
import { Agent, get } from 'node:http';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ROUTES } from '#sdk/wire/names.js';
import { DAY, startGate } from '../support/gate.js';
import { ask, CLIENT, dial, head, requestTo, until } from '../support/http.js';
import { startRawSite, startSite } from '../support/site.js';
import { startTimedGate } from '../support/stopwatch.js';
import {
  altered,
  bearing,
  buyPass,
  mintTokens,
  passBehind,
  SITE,
  spend,
} from '../support/tokens.js';

const UPGRADE = ['Connection: Upgrade', 'Upgrade: websocket'];

const use = (gate, cookie, headers) =>
  ask(gate, '/', { headers: { ...CLIENT, cookie, ...headers } });
const refused = (code) => ({ status: 401, code, pass: undefined });

describe('a pass', () => {
  test('is refused if altered in any byte, cut short or lengthened', async () => {
    const gate = await startGate();
    const value = (await buyPass(gate)).slice('postern='.length);
    const flipped = Array.from(Buffer.from(value, 'base64url'), (_, at) => altered(value, at));
    expect(flipped).toHaveLength(48);
    for (const bad of [...flipped, value.slice(0, -1), `${value}A`, `${value}=`, '']) {
      expect(await use(gate, `postern=${bad}`)).toMatchObject(refused('pass-invalid'));
    }
    expect(gate.site.seen).toEqual([]);
    expect((await use(gate, `postern=${value}`)).status).toBe(200);
  });

  test('is refused for another site, or from another gate', async () => {
    const [gate, other] = [await startGate(), await startGate()];
    expect(await use(gate, await buyPass(gate, SITE))).toMatchObject(refused('pass-invalid'));
    expect(await use(gate, await buyPass(other, gate.host))).toMatchObject(refused('pass-invalid'));
    expect(gate.site.seen).toEqual([]);
  });

  test('vouches for nothing else on the connection that has shown it', async () => {
    const gate = await startGate({ passSeconds: 60 });
    const value = (await buyPass(gate)).slice('postern='.length);
    const agent = new Agent({ keepAlive: true, maxSockets: 1 });
    onTestFinished(() => agent.destroy());
    const ports = new Set();
    const statusOf = async (value, host = gate.host) => {
      const headers = { ...CLIENT, host, cookie: `postern=${value}` };
      const [response] = await once(get({ port: gate.port, agent, headers }), 'response');
      ports.add(response.socket.localPort);
      await once(response.resume(), 'end');
      return response.statusCode;
    };
    expect(await statusOf(value)).toBe(200);
    expect(await statusOf(altered(value, 47))).toBe(401);
    expect(await statusOf(value, SITE)).toBe(401);
    expect(await statusOf(value)).toBe(200);
    gate.now += 60;
    expect(await statusOf(value)).toBe(401);
    expect(ports.size).toBe(1);
  });

  test('is refused once expired', async () => {
    const gate = await startGate({ passSeconds: 60 });
    const cookie = await buyPass(gate);
    gate.now += 59;
    expect((await use(gate, cookie)).status).toBe(200);
    gate.now += 1;
    expect(await use(gate, cookie)).toMatchObject(refused('pass-expired'));
    expect(gate.site.seen).toHaveLength(1);
  });

  test('does not lapse while it is in use, but does once it has lain idle', async () => {
    const gate = await startGate({ passSeconds: 60 });
    let cookie = await buyPass(gate);
    gate.now += 5;
    expect(await use(gate, cookie)).toMatchObject({ status: 200, pass: undefined });
    for (let visit = 0; visit < 10; visit++) {
      gate.now += 50;
      gate.core.passes.forgetExpired();
      const { status, pass, headers } = await use(gate, cookie);
      expect([status, headers['set-cookie']]).toEqual([
        200,
        [expect.stringContaining('Max-Age=60;')],
      ]);
      cookie = pass;
    }
    expect(passBehind(gate, cookie).balance.tokens).toBeCloseTo(1 - 11 / 300, 6);
    gate.now += 60;
    expect(await use(gate, cookie)).toMatchObject(refused('pass-expired'));
  });

  test('that is used up is not filled by a restart, under any of its cookies', async () => {
    const [before, host] = [await startGate({ passRequests: 3 }), SITE];
    const cookies = [await buyPass(before, host)];
    for (let visit = 0; visit < 2; visit++) {
      before.now += 100;
      cookies.push((await use(before, cookies.at(-1), { host })).pass);
    }
    expect(new Set(cookies.filter(Boolean)).size).toBe(3);
    expect((await use(before, cookies[0], { host })).status).toBe(200);
    await before.stop();

    // A gate each time, since it asks the store only about the first cookie that it sees.
    for (const cookie of cookies) {
      const gate = await startGate({ passRequests: 3, data: before.data, now: before.now });
      expect(await use(gate, cookie, { host })).toMatchObject(refused('pass-used-up'));
      await gate.stop();
    }
  });

  test('is refused once used up, however many requests come at once', async () => {
    const gate = await startGate({ passRequests: 5 });
    const { pass } = await spend(gate, (await mintTokens(gate))[0]);
    await Promise.all(Array.from({ length: 20 }, () => use(gate, pass)));
    expect(await use(gate, pass)).toMatchObject(refused('pass-used-up'));
    expect(gate.site.seen).toHaveLength(5);
  });

  test('is delivered as private, whatever the site says about caching', async () => {
    const site = await startSite((_request, response) => {
      response.setHeader('Cache-Control', 'max-age=60').end();
    });
    const gate = await startGate({ site });
    const [first, second] = await mintTokens(gate, 2);
    const { pass, headers } = await spend(gate, first);
    expect(headers['cache-control']).toBe('max-age=60, private');
    expect((await use(gate, pass)).headers['cache-control']).toBe('max-age=60');
    const bought = await ask(gate, ROUTES.pass, { method: 'POST', headers: bearing(second) });
    expect(bought.headers['cache-control']).toBe('no-store, private');
  });

  test('is found behind a planted cookie of the same name', async () => {
    const gate = await startGate();
    const reply = await use(gate, `postern=planted; a=1; ${await buyPass(gate)}`);
    expect(reply.status).toBe(200);
    expect(gate.site.seen[0].headers.cookie).toBe('a=1');
  });
});

describe('turns', () => {
  /** A site that answers when the test says, and a pass with two slots. */
  async function slowSite(settings) {
    const held = [];
    const site = await startSite((_request, response) => held.push(response));
    const gate = await startTimedGate({ site, passConcurrency: 2, ...settings });
    const cookie = await buyPass(gate);
    const open = async (path, pass = cookie) =>
      dial(gate, requestTo(gate, `GET ${path}`, `Cookie: ${pass}`));
    const reached = async (count) => {
      await until(() => held.length >= count);
      return site.seen.map(({ url }) => url);
    };
    return { gate, held, open, reached };
  }

  /** One request waits, and goes only when the site has been probed. */
  async function probeFreesSlot({ lanes, elapse }) {
    await until(() => lanes.waitingIn('work') === 1);
    await elapse(500);
    expect(lanes.waitingIn('work')).toBe(0);
  }

  test.each([
    ['its response ends', ({ held }) => held[0].end()],
    ['the site fails', ({ held }) => held[0].destroy()],
    [
      'a probe follows its visitor leaving in mid-response',
      async ({ gate, held }, wire) => {
        held[0].flushHeaders();
        await wire.read();
        wire.socket.destroy();
        await until(() => held[0].destroyed);
        await probeFreesSlot(gate);
      },
    ],
    [
      'a probe confirms it as an event stream',
      async ({ gate, held }, wire) => {
        held[0].writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
        await wire.read();
        await probeFreesSlot(gate);
      },
    ],
  ])('a request holds a slot of its pass until %s', async (_name, release) => {
    const site = await slowSite();
    const first = await site.open('/1');
    await site.reached(1);
    await site.open('/2');
    await site.reached(2);
    await site.open('/waits');
    await site.open('/other-pass', await buyPass(site.gate));
    expect(await site.reached(3)).toEqual(['/1', '/2', '/other-pass']);
    await release(site, first);
    expect((await site.reached(4))[3]).toBe('/waits');
  });

  /** Resolves once the gate has seen the visitor go. */
  function hangUp(wire) {
    wire.socket.end();
    return wire.rest();
  }

  test.each([
    ['sends its headers', (response) => response.flushHeaders()],
    [
      'fails and then answers a probe',
      async (response, gate) => {
        response.destroy();
        await until(() => gate.books.open.size === 1);
        await probeFreesSlot(gate);
      },
    ],
  ])('a visitor who hangs up holds the slot until the site %s', async (_name, release) => {
    const { gate, held, open, reached } = await slowSite({ passConcurrency: 1 });
    const first = await open('/1');
    await reached(1);
    await hangUp(first);
    await open('/waits');
    await open('/other-pass', await buyPass(gate));
    expect(await reached(2)).toEqual(['/1', '/other-pass']);
    await release(held[0], gate);
    expect((await reached(3))[2]).toBe('/waits');
    await until(() => gate.site.sockets[0].destroyed);
    expect(gate.log).toEqual([]);
  });

  test('a visitor who hangs up on a site that never answers gets the slot back', async () => {
    const { gate, held, open, reached } = await slowSite({
      passConcurrency: 1,
      upstreamTimeout: 1,
    });
    const first = await open('/1');
    await reached(1);
    await hangUp(first);
    await open('/waits');
    await until(() => held[0].destroyed);
    await probeFreesSlot(gate);
    expect(await reached(2)).toEqual(['/1', '/waits']);
  });

  test('a visitor who hangs up while waiting never reaches the site', async () => {
    const { held, open, reached } = await slowSite({ passConcurrency: 1 });
    await open('/1');
    await reached(1);
    await hangUp(await open('/left'));
    await open('/waits');
    held[0].end();
    expect(await reached(2)).toEqual(['/1', '/waits']);
  });

  test.each([
    ['event streams', [], ['HTTP/1.1 200 OK', 'Content-Type: text/event-stream']],
    ['WebSockets', UPGRADE, ['HTTP/1.1 101 Switching Protocols', ...UPGRADE]],
  ])('each of many %s keeps its slot until a probe confirms it', async (_name, asking, answer) => {
    const gate = await startTimedGate({ site: await startRawSite(), passConcurrency: 1 });
    const cookie = await buyPass(gate);
    for (let count = 0; count < 20; count++) {
      const stream = await dial(gate, requestTo(gate, 'GET /', `Cookie: ${cookie}`, ...asking));
      if (count > 0) await probeFreesSlot(gate);
      await (await gate.site.accept()).send(head(...answer));
      await stream.read();
    }
    expect([gate.books.open.size, gate.books.working]).toEqual([20, 1]);
  });

  test('256 requests may wait, and the next gets 429', async () => {
    const { gate, open, reached } = await slowSite();
    const wires = await Promise.all(Array.from({ length: 2 + 256 + 1 }, () => open('/')));
    const answer = await Promise.any(wires.map((wire) => wire.read()));
    expect(answer).toMatch(/^HTTP\/1.1 429.*refusal: pass-busy.*retry-after: 30/s);
    await reached(2);
    expect([gate.site.seen.length, gate.lanes.waitingIn('work')]).toEqual([2, 256]);
  });
});

describe('housekeeping', () => {
  function holdHousekeeping() {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    onTestFinished(() => vi.useRealTimers());
    return () => vi.advanceTimersByTime(15_000);
  }

  test('a full table evicts a used-up pass first, and then the one that has lain idle longest', async () => {
    const gate = await startGate({ maxPasses: 3, passRequests: 2 });
    const [busy, idle, usedUp] = [await buyPass(gate), await buyPass(gate), await buyPass(gate)];
    const passes = [busy, idle, usedUp].map((cookie) => passBehind(gate, cookie));
    const kept = () => passes.map(({ id }) => gate.core.passes.find(id) !== undefined);
    for (const cookie of [busy, usedUp, usedUp]) await use(gate, cookie);
    await buyPass(gate);
    expect(kept()).toEqual([true, true, false]);
    await buyPass(gate);
    expect(kept()).toEqual([true, false, false]);
    expect((await use(gate, usedUp)).code).toBe('pass-used-up');
    expect((await use(gate, busy)).status).toBe(200);
  });

  test("a table that is full of members' passes spends no token, until one expires", async () => {
    const keepHouse = holdHousekeeping();
    const gate = await startGate({ maxPasses: 1 });
    gate.core.passes.mint({ site: gate.host, request: { headers: {} } }, 'member', 1);
    const [token] = await mintTokens(gate);
    keepHouse();
    expect(await spend(gate, token)).toMatchObject({ status: 503, code: 'gate-full' });

    gate.now += 600;
    keepHouse();
    expect((await spend(gate, token)).status).toBe(200);
  });

  test("a full table has no room for a replica's pass, whose holder is challenged", async () => {
    const replica = await startGate();
    const gate = await startGate({ maxPasses: 1, secretFile: `${replica.data}/secret` });
    const visit = async () => use(gate, await buyPass(replica, gate.host));
    expect((await visit()).status).toBe(200);
    expect((await visit()).code).toBe('pass-used-up');
  });

  test('a clock that was an hour fast does not stop paid issuance', async () => {
    const keepHouse = holdHousekeeping();
    const before = await startGate({ price: 1 });
    const { now, data } = before;
    before.now += 3600;
    await mintTokens(before);
    before.now += 600;
    keepHouse();
    await before.stop();

    const gate = await startGate({ now, data, price: 1 });
    expect((await spend(gate, (await mintTokens(gate))[0])).status).toBe(200);
    expect(gate.log).toEqual([]);
  });

  test('a clock set back after pruning revives no token, and the log says so', async () => {
    const keepHouse = holdHousekeeping();
    const before = await startGate();
    const { now, data } = before;
    const [token] = await mintTokens(before, 1, { site: SITE });
    await spend(before, token, { host: SITE });
    before.now += 2 * DAY;
    // Records are dropped once the clock has said so for an hour.
    for (let round = 0; round < 240; round++) keepHouse();
    await before.stop();

    const gate = await startGate({ now, data });
    expect((await spend(gate, token, { host: SITE })).code).toBe('token-expired');
    expect(gate.log).toEqual([expect.stringContaining('the clock has jumped')]);
  });
});
