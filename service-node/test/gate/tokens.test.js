import { describe, expect, test } from 'vitest';
import { ROUTES } from '#sdk/wire/names.js';
import { DAY, startGate } from '../support/gate.js';
import { ask, dial, requestTo } from '../support/http.js';
import { GREETING } from '../support/site.js';
import {
  altered,
  bearing,
  buyPass,
  keysOf,
  mintTokens,
  passBehind,
  spend,
} from '../support/tokens.js';

const ONION = `${'a'.repeat(56)}.onion`;

describe('a good token', () => {
  test.each([
    ['Authorization', bearing],
    ['Authorization, unquoted', (token) => ({ authorization: `privatetoken TOKEN=${token}` })],
    ['Postern-Token', (token) => ({ 'postern-token': token })],
  ])('in %s admits one request and buys a pass', async (_name, carry) => {
    const gate = await startGate();
    const [token] = await mintTokens(gate);
    const first = await ask(gate, '/', { headers: carry(token) });
    expect(first).toMatchObject({ status: 200, text: GREETING });
    expect(first.headers['set-cookie']).toEqual([
      `${first.pass}; Max-Age=600; Path=/; HttpOnly; SameSite=Lax`,
    ]);
    const second = await ask(gate, '/', { headers: carry(token) });
    expect(second).toMatchObject({ status: 401, code: 'token-spent', pass: undefined });
    expect(gate.site.seen).toHaveLength(1);
  });

  test('sent on 100 connections at once admits one request', async () => {
    const gate = await startGate();
    const [token] = await mintTokens(gate);
    const wires = await Promise.all(Array.from({ length: 100 }, () => dial(gate)));
    for (const wire of wires) wire.send(requestTo(gate, 'GET /', `Postern-Token: ${token}`));
    const heads = await Promise.all(wires.map((wire) => wire.read()));
    expect(heads.filter((text) => text.startsWith('HTTP/1.1 200'))).toHaveLength(1);
    expect(heads.filter((text) => text.includes('refusal: token-spent'))).toHaveLength(99);
    expect(gate.site.seen).toHaveLength(1);
  });

  test('works on any subdomain and port of its onion site', async () => {
    const gate = await startGate();
    const [token] = await mintTokens(gate, 1, { site: ONION });
    const reply = await spend(gate, token, { host: `WWW.${ONION.toUpperCase()}:8080` });
    expect(reply.status).toBe(200);
  });

  test('adds to a live pass, and when repeated beside that pass does no harm', async () => {
    const gate = await startGate();
    const [[token], old] = [await mintTokens(gate), await buyPass(gate)];
    const { pass } = await spend(gate, token, { cookie: old });
    expect(pass).toBe(old);
    expect(passBehind(gate, pass).balance.tokens).toBeCloseTo(2 - 1 / 300, 6);
    const repeat = await spend(gate, token, { cookie: pass });
    expect(repeat).toMatchObject({ status: 200, pass: undefined });
    expect(passBehind(gate, pass).balance.tokens).toBeCloseTo(2 - 2 / 300, 6);
  });

  test('buys a pass at the pass route without reaching the site', async () => {
    const gate = await startGate();
    const cookie = await buyPass(gate);
    expect((await ask(gate, ROUTES.pass, { headers: { cookie } })).status).toBe(204);
    expect((await ask(gate, ROUTES.pass)).code).toBe('token-needed');
    expect((await ask(gate, ROUTES.pass, { method: 'POST' })).code).toBe('token-needed');
    expect(gate.site.seen).toEqual([]);
  });
});

describe('refused, unseen by the site, and with the real token still good afterwards', () => {
  const foreign = async (gate) => (await mintTokens(await startGate(), 1, { site: gate.host }))[0];
  const otherSite = async (gate) => (await mintTokens(gate, 1, { site: ONION }))[0];
  test.each([
    ['a forged token', 'token-forged', (token) => altered(token, -1)],
    ['a token with another nonce', 'token-forged', (token) => altered(token, 2)],
    ['a truncated token', 'token-malformed', (token) => token.slice(0, -4)],
    ['a token with bytes added', 'token-malformed', (token) => `${token}AAAA`],
    ['an empty token', 'token-malformed', () => ''],
    ['a token that is not base64url', 'token-malformed', (token) => `<${token.slice(1)}`],
    ['a token of unknown type', 'token-malformed', (token) => altered(token, 0)],
    ['a token for another site', 'token-other-site', (_token, gate) => otherSite(gate)],
    ["a token under another gate's key", 'token-expired', (_token, gate) => foreign(gate)],
  ])('%s: 401 %s', async (_name, code, spoil) => {
    const gate = await startGate();
    const [token] = await mintTokens(gate);
    const reply = await spend(gate, await spoil(token, gate));
    expect(reply).toMatchObject({ status: 401, code, pass: undefined });
    expect(gate.site.seen).toEqual([]);
    expect((await spend(gate, token)).status).toBe(200);
  });

  test('a forged token, even beside a good pass', async () => {
    const gate = await startGate();
    const [[token], cookie] = [await mintTokens(gate), await buyPass(gate)];
    const reply = await spend(gate, altered(token, -1), { cookie });
    expect(reply).toMatchObject({ code: 'token-forged', headers: { connection: 'close' } });
    expect(gate.site.seen).toEqual([]);
  });
});

describe('as keys change', () => {
  test('tokens of the current and the previous key are accepted, and expired ones refused', async () => {
    const gate = await startGate();
    const [current, previous, expired] = await mintTokens(gate, 3);
    const [{ notAfter }] = await keysOf(gate);
    expect((await spend(gate, current)).status).toBe(200);
    gate.now = notAfter - 1;
    expect((await spend(gate, previous)).status).toBe(200);
    gate.now = notAfter;
    expect(await spend(gate, expired)).toMatchObject({ status: 401, code: 'token-expired' });
    expect(gate.site.seen).toHaveLength(2);
  });

  test('a token stays spent when its key becomes the previous one', async () => {
    const gate = await startGate();
    const [token] = await mintTokens(gate);
    await spend(gate, token);
    gate.now += DAY;
    expect((await spend(gate, token)).code).toBe('token-spent');
  });

  test("a key's full list of spent tokens refuses more, and the next key starts afresh", async () => {
    const gate = await startGate({ spendsPerKey: 2 });
    const tokens = await mintTokens(gate, 3);
    const codes = [];
    for (const token of [...tokens, tokens[0]]) codes.push((await spend(gate, token)).code);
    expect(codes).toEqual([undefined, undefined, 'gate-full', 'token-spent']);
    gate.now += DAY;
    expect((await spend(gate, (await mintTokens(gate))[0])).status).toBe(200);
  });
});
