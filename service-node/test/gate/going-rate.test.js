/** What visitors are told, and get, while others are bidding for time at the site. */

import { expect, test } from 'vitest';
import { ROUTES } from '#sdk/wire/names.js';
import { ask, CLIENT, NAVIGATION, SCRIPT } from '../support/http.js';
import { startTimedGate } from '../support/stopwatch.js';
import { bearing, buyPass, mintTokens, passBehind, spend } from '../support/tokens.js';
import { askWaitingRoom, ripeTicket } from '../support/waiting.js';

/** Ten requests of 100 ms then cost 4 tokens, and with the margin a pass needs 5. */
const RAISED = 0.004;

async function gateAt(perMs) {
  const gate = await startTimedGate();
  gate.policy.tariff.rates.work.quick.perMs = perMs;
  return gate;
}

const needOf = ({ status, headers }) => [status, headers['postern-need']];
const visit = (gate, cookie) => ask(gate, '/', { headers: { ...NAVIGATION, cookie } });

test.each([
  [0, '1'],
  [RAISED, '5'],
  [100, '1000'],
])('at %d tokens a millisecond, every challenge says that %s are needed', async (perMs, need) => {
  const gate = await gateAt(perMs);
  for (const headers of [NAVIGATION, CLIENT, SCRIPT, { ...SCRIPT, 'postern-token': 'garbled' }]) {
    expect(needOf(await ask(gate, '/', { headers }))).toEqual([401, need]);
  }
  expect(needOf(await ask(gate))).toEqual([503, need]);
  expect(needOf(await ask(gate, ROUTES.pass, { headers: CLIENT }))).toEqual([401, need]);
});

test('each 204 says what the pass still lacks, and then the page is served', async () => {
  const gate = await gateAt(RAISED);
  const cookie = await buyPass(gate);
  const check = async () => needOf(await ask(gate, ROUTES.pass, { headers: { cookie } }));
  expect(await check()).toEqual([204, '4']);
  const tooEarly = await visit(gate, cookie);
  expect([tooEarly.code, ...needOf(tooEarly)]).toEqual(['pass-used-up', 401, '5']);

  const answers = [];
  for (const token of await mintTokens(gate, 4)) {
    const headers = { ...bearing(token), cookie };
    answers.push(needOf(await ask(gate, ROUTES.pass, { method: 'POST', headers })));
  }
  expect(answers).toEqual(['3', '2', '1', '0'].map((need) => [204, need]));
  expect(needOf(await visit(gate, cookie))).toEqual([200, undefined]);

  gate.policy.tariff.rates.work.quick.perMs = 2 * RAISED;
  expect(await check()).toEqual([204, '5']);
  gate.policy.tariff.rates.work.quick.perMs = 0;
  expect(await check()).toEqual([204, '0']);
});

test.each([
  ['a navigation', NAVIGATION],
  ['a script', SCRIPT],
])('%s with one good token is served, last, though that is too little', async (_name, headers) => {
  const gate = await gateAt(10 * RAISED);
  const reply = await spend(gate, (await mintTokens(gate))[0], headers);
  expect(reply).toMatchObject({ status: 200, pass: expect.any(String) });
  expect(gate.lanes.counts).toMatchObject({ work: { admitted: 0 }, unverified: { admitted: 1 } });
  expect((await visit(gate, reply.pass)).code).toBe('pass-used-up');
});

test('a pass that has served and is too low for any page is given up', async () => {
  const gate = await gateAt(0);
  const cookie = await buyPass(gate);
  expect((await visit(gate, cookie)).status).toBe(200);
  gate.policy.tariff.rates.work.quick.perMs = RAISED;
  expect((await visit(gate, cookie)).code).toBe('pass-used-up');
  const { pass } = await spend(gate, (await mintTokens(gate))[0], { cookie });
  expect(passBehind(gate, pass).id).not.toBe(passBehind(gate, cookie).id);
});

test('a visitor whose work pass is too low can still use the waiting line', async () => {
  const gate = await gateAt(RAISED);
  const low = await buyPass(gate);
  expect((await visit(gate, low)).status).toBe(401);
  expect((await askWaitingRoom(gate, low)).state).toBe('early');
  const { state, pass } = await askWaitingRoom(gate, `${low}; ${await ripeTicket(gate)}`);
  expect([state, passBehind(gate, pass).queueClass]).toEqual(['ready', 'waited']);
  expect((await visit(gate, pass)).status).toBe(200);
});
