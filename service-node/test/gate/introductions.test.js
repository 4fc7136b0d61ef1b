import { expect, test, vi } from 'vitest';
import { compactToken } from '#sdk/wire/compact-token.js';
import { parseToken } from '#sdk/wire/token.js';
import { startGate } from '../support/gate.js';
import { dial, head } from '../support/http.js';
import { mintTokens, SITE, spend } from '../support/tokens.js';

const ID = '00ab00cd00ef0001';
const compact = (token) => compactToken(parseToken(Buffer.from(token, 'base64url')));

const introduce = (gate, data, { site = SITE, id = ID } = {}) =>
  gate.core.introductions.admits({ site, id, effort: 0, data });

/** Tokens from a twin that needs no PROXY line. */
async function startBehindTor(count, options) {
  const issuer = await startGate();
  const tokens = await mintTokens(issuer, count, { site: SITE });
  await issuer.stop();
  return { tokens, gate: await startGate({ data: issuer.data, proxyProtocol: true, ...options }) };
}

async function outcomeOn(gate, circuit, id, host = SITE) {
  const destination = id ? `fc00:dead:beef:4dad:${id.match(/..../g).join(':')}` : '::1';
  const line = `PROXY TCP6 fc00:dead:beef:4dad::0:${circuit} ${destination} 1 80\r\n`;
  const { socket } = await dial(gate, line);
  let text = '';
  socket.on('data', (chunk) => {
    text += chunk;
  });
  socket.write(head('GET / HTTP/1.1', `Host: ${host}`, 'Connection: close'));
  await vi.waitFor(() => expect(socket.closed).toBe(true), 10_000);
  return /^postern-refusal: (\S+)/im.exec(text)?.[1] ?? text.split(' ')[1];
}

test('a compact token has 99 bytes, and no change to any of them is admitted', async () => {
  const gate = await startGate();
  const token = compact((await mintTokens(gate, 1, { site: SITE }))[0]);
  expect(token.length).toBe(99);
  for (const at of token.keys()) {
    expect(await introduce(gate, token.with(at, token[at] ^ 1)), `byte ${at}`).toBe(false);
  }
  for (const data of [token.subarray(0, 98), Buffer.concat([token, Buffer.of(0)]), Buffer.of(0)]) {
    expect(await introduce(gate, data)).toBe(false);
  }
  expect(await introduce(gate, token, { site: 'other.test' })).toBe(false);
  expect(await introduce(gate, token)).toBe(true);
  expect(gate.core.introductions.counts).toMatchObject({ admitted: 1, refused: 103 });
});

test('both forms share one spent set, even at the same moment', async () => {
  const gate = await startGate();
  const [first, second, third] = await mintTokens(gate, 3, { site: SITE });
  const inHeader = (token) => spend(gate, token, { host: SITE });
  expect(await introduce(gate, compact(first))).toBe(true);
  expect((await inHeader(first)).code).toBe('token-spent');
  expect((await inHeader(second)).status).toBe(200);
  expect(await introduce(gate, compact(second))).toBe(false);
  const verdicts = await Promise.all([1, 2, 3].map(() => introduce(gate, compact(third))));
  expect(verdicts.filter(Boolean)).toHaveLength(1);
});

test("an admitted circuit holds a pass, which is no other circuit's or site's", async () => {
  const { gate, tokens } = await startBehindTor(1);
  await introduce(gate, compact(tokens[0]));
  expect(await outcomeOn(gate, 1, ID)).toBe('200');
  expect(gate.core.policy.lanes.counts.work.admitted).toBe(1);
  expect(await outcomeOn(gate, 2)).toBe('token-needed');
  expect(await outcomeOn(gate, 3, ID.replace('01', '02'))).toBe('pass-expired');
  expect(await outcomeOn(gate, 4, ID, 'other.test')).toBe('pass-expired');
  gate.now += 600;
  expect(await outcomeOn(gate, 1, ID)).toBe('pass-expired');
});

test('once that pass is used up, tor is asked to close the circuit, and no other', async () => {
  const closeCircuit = vi.fn();
  const { gate, tokens } = await startBehindTor(1, { passRequests: 1, closeCircuit });
  await introduce(gate, compact(tokens[0]));
  expect(await outcomeOn(gate, 2)).toBe('token-needed');
  expect([await outcomeOn(gate, 1, ID), await outcomeOn(gate, 1, ID)]).toEqual([
    '200',
    'pass-used-up',
  ]);
  await vi.waitFor(() => expect(closeCircuit.mock.calls).toEqual([[1]]), 10_000);
});

test('a token stays unspent in open mode, and while there is no room for its pass', async () => {
  const gate = await startGate({ maxPasses: 1 });
  const [first, second] = (await mintTokens(gate, 2, { site: SITE })).map(compact);
  gate.core.policy.mode = 'open';
  expect(await introduce(gate, first)).toBe(false);
  gate.core.policy.mode = 'auto';
  expect(await introduce(gate, first)).toBe(true);
  // Only a member's pass does not give way.
  gate.core.passes.mintForIntroduction(SITE, 'member', 'member');
  expect(await introduce(gate, second)).toBe(false);
  gate.now += 600;
  gate.core.passes.forgetExpired();
  expect(await introduce(gate, second)).toBe(true);
});

test('the small rate holds only while engaged, which a flood of introductions brings about', async () => {
  let now = 0;
  const { introductions, policy } = (await startGate({ mode: 'auto', stopwatch: () => now })).core;
  const rateAfter = (seconds, perSecond) => {
    for (const end = now + 1000 * seconds; now < end; now += 500) {
      introductions.noteSeen(perSecond / 2);
      policy.tick(3600);
    }
    return introductions.unverifiedRate;
  };
  expect(rateAfter(60, 80)).toBeUndefined();
  expect(rateAfter(2, 400)).toBe(10);
  expect(rateAfter(60, 400)).toBe(10);
  expect(rateAfter(40, 0)).toBeUndefined();
});
