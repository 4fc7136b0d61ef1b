import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Pass } from '#service/gate/pass.js';
import { DAY, startGate } from '../support/gate.js';
import { ask, dial, requestTo, SCRIPT, until } from '../support/http.js';
import { startSite } from '../support/site.js';
import { altered, buyPass, mintTokens, SITE, spend } from '../support/tokens.js';

const use = (gate, cookie, headers) =>
  ask(gate, '/', { headers: { ...SCRIPT, cookie, ...headers } });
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

  test('is refused once expired', async () => {
    const gate = await startGate({ passSeconds: 60 });
    const cookie = await buyPass(gate);
    gate.now += 59;
    expect((await use(gate, cookie)).status).toBe(200);
    gate.now += 1;
    expect(await use(gate, cookie)).toMatchObject(refused('pass-expired'));
    expect(gate.site.seen).toHaveLength(1);
  });

  test('is refused once used up, however many requests come at once', async () => {
    const gate = await startGate({ passRequests: 5 });
    const { pass } = await spend(gate, (await mintTokens(gate))[0]);
    await Promise.all(Array.from({ length: 20 }, () => use(gate, pass)));
    expect(await use(gate, pass)).toMatchObject(refused('pass-used-up'));
    expect(gate.site.seen).toHaveLength(5);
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
  async function slowSite() {
    const held = [];
    const site = await startSite((_request, response) => held.push(response));
    const gate = await startGate({ site, passConcurrency: 2 });
    const cookie = await buyPass(gate);
    const open = async (path, pass = cookie) =>
      dial(gate, requestTo(gate, `GET ${path}`, `Cookie: ${pass}`));
    const reached = async (count) => {
      await until(() => held.length >= count);
      return site.seen.map(({ url }) => url);
    };
    return { gate, held, open, reached };
  }

  test.each([
    ['its response ends', ({ held }) => held[0].end()],
    ['its visitor leaves', (_site, wire) => wire.socket.destroy()],
    ['the site fails', ({ held }) => held[0].destroy()],
    [
      'it turns out to be an event stream',
      ({ held }) => held[0].writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders(),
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
    release(site, first);
    expect((await site.reached(4))[3]).toBe('/waits');
  });

  test('128 requests may wait, and the next gets 429', async () => {
    const { gate, open, reached } = await slowSite();
    const wires = await Promise.all(Array.from({ length: 2 + 128 + 1 }, () => open('/')));
    const answer = await Promise.any(wires.map((wire) => wire.read()));
    expect(answer).toMatch(/^HTTP\/1.1 429.*refusal: pass-busy.*retry-after: 30/s);
    await reached(2);
    expect(gate.site.seen).toHaveLength(2);
  });

  test('waiting requests start in order, less those that left, and leaving twice frees one slot', () => {
    const pass = new Pass(0, 10, 1);
    const started = [];
    const [a, b, c] = ['a', 'b', 'c', 'd'].map((name) => pass.enter(() => started.push(name)));
    b();
    expect(started).toEqual(['a']);
    a();
    a();
    expect(started).toEqual(['a', 'c']);
    c();
    expect(started).toEqual(['a', 'c', 'd']);
  });
});

describe('housekeeping', () => {
  function holdHousekeeping() {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    onTestFinished(() => vi.useRealTimers());
    return () => vi.advanceTimersByTime(15_000);
  }

  test('a full table of passes evicts none and spends no token, until one expires', async () => {
    const keepHouse = holdHousekeeping();
    const gate = await startGate({ maxPasses: 2, passRequests: 1 });
    const [usedUp, unused] = [await buyPass(gate), await buyPass(gate)];
    await use(gate, usedUp);
    const [token] = await mintTokens(gate);
    keepHouse();
    expect(await spend(gate, token)).toMatchObject({ status: 503, code: 'gate-full' });
    expect((await use(gate, usedUp)).code).toBe('pass-used-up');
    expect((await use(gate, unused)).status).toBe(200);

    gate.now += 600;
    keepHouse();
    expect((await spend(gate, token)).status).toBe(200);
  });

  test("a full table has no room for a replica's pass", async () => {
    const replica = await startGate();
    const gate = await startGate({ maxPasses: 1, secretFile: `${replica.data}/secret` });
    const visit = async () => use(gate, await buyPass(replica, gate.host));
    expect((await visit()).status).toBe(200);
    expect(await visit()).toMatchObject({ status: 503, code: 'gate-full' });
  });

  test('a clock set back after pruning revives no token, and the log asks about it', async () => {
    const keepHouse = holdHousekeeping();
    const before = await startGate();
    const { now, data } = before;
    const [token] = await mintTokens(before, 1, { site: SITE });
    await spend(before, token, { host: SITE });
    before.now += 2 * DAY;
    keepHouse();
    await before.stop();

    const gate = await startGate({ now, data });
    expect((await spend(gate, token, { host: SITE })).code).toBe('token-expired');
    expect(gate.log).toEqual([expect.stringContaining('was the clock set back?')]);
  });
});
