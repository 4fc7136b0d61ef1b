/** Work that is paid straight into a pass. */

import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { ROUTES } from '#sdk/wire/names.js';
import { formatPayment, parseQuote } from '#sdk/wire/work.js';
import { startGate } from '../support/gate.js';
import { ask, NAVIGATION } from '../support/http.js';
import { orderFrom, passBehind, payFor, quoteOf, submit } from '../support/tokens.js';

const passQuoteOf = async (gate) => parseQuote((await ask(gate, `${ROUTES.work}?pass`)).text);
const bodyFor = (count, length = 32) => randomBytes(length).fill(count, 0, 1);

/** A request that pays `count` tokens' worth. */
async function work(gate, count, quote) {
  const body = bodyFor(count);
  const payment = await payFor({ body, count }, quote ?? (await passQuoteOf(gate)));
  return { body, headers: { 'postern-work': formatPayment(payment) } };
}

const pay = (gate, { body, headers }, cookie = '') =>
  ask(gate, ROUTES.pass, { method: 'POST', headers: { ...headers, cookie }, body });
const balanceOf = (gate, cookie) => passBehind(gate, cookie).balance.tokens;

test('work starts a pass that is worth what was paid, and spends no token', async () => {
  const gate = await startGate({ price: 1, passRequests: 2 });
  const { status, headers, pass: cookie } = await pay(gate, await work(gate, 2));
  expect([status, headers['postern-need']]).toEqual([204, '0']);
  expect(gate.site.seen).toEqual([]);
  const outcomes = [];
  for (let page = 0; page < 5; page++) {
    const reply = await ask(gate, '/', { headers: { ...NAVIGATION, cookie } });
    outcomes.push(reply.code ?? reply.status);
  }
  expect(outcomes).toEqual([200, 200, 200, 200, 'pass-used-up']);
  expect(gate.core.policy.lanes.counts.work.admitted).toBe(4);
});

test('its quote buys no tokens, and a quote for tokens fills no pass', async () => {
  const gate = await startGate({ price: 1 });
  const order = await orderFrom(gate);
  const forTokens = await submit(gate, order, await payFor(order, await passQuoteOf(gate)));
  const forPass = await pay(gate, await work(gate, 1, await quoteOf(gate)));
  for (const reply of [forTokens, forPass]) {
    expect(reply).toMatchObject({ status: 403, code: 'work-invalid', pass: undefined });
  }
  expect(gate.core.passes.size).toBe(0);
});

test('a repeated payment gives the same pass and credits nothing, three times at most', async () => {
  const gate = await startGate({ price: 1 });
  const payment = await work(gate, 2);
  const { pass } = await pay(gate, payment);
  // The first reply may have been lost, or only the second.
  for (const cookie of ['', pass]) {
    expect(await pay(gate, payment, cookie)).toMatchObject({ status: 204, pass });
  }
  expect(await pay(gate, payment)).toMatchObject({ code: 'work-used', pass: undefined });
  expect([balanceOf(gate, pass), gate.core.passes.size]).toEqual([2, 1]);
});

test('copies of a payment that come together give one pass', async () => {
  const gate = await startGate({ price: 1 });
  const payment = await work(gate, 2);
  const replies = await Promise.all([1, 2, 3].map(() => pay(gate, payment)));
  const [{ pass }] = replies;
  expect(replies).toMatchObject(Array(3).fill({ status: 204, pass }));
  expect([balanceOf(gate, pass), gate.core.passes.size]).toEqual([2, 1]);
});

test('a top-up adds to the pass in the cookie, once', async () => {
  const gate = await startGate({ price: 1 });
  const { pass } = await pay(gate, await work(gate, 1));
  const topUp = await work(gate, 3);
  expect(await pay(gate, topUp, pass)).toMatchObject({ status: 204, pass });
  expect((await pay(gate, topUp, pass)).status).toBe(204);
  expect(await pay(gate, topUp)).toMatchObject({ code: 'work-used', pass: undefined });
  expect([balanceOf(gate, pass), gate.core.passes.size]).toEqual([4, 1]);
});

test('a used-up pass is not filled again: the payment starts another', async () => {
  const gate = await startGate({ passRequests: 1 });
  const { pass: cookie } = await pay(gate, { body: bodyFor(1) });
  await ask(gate, '/', { headers: { cookie } });
  const { pass } = await pay(gate, { body: bodyFor(2) }, cookie);
  expect([balanceOf(gate, cookie), balanceOf(gate, pass)]).toEqual([0, 2]);
});

test.each([
  ['a short body', bodyFor(1, 31)],
  ['a long body', bodyFor(1, 33)],
  ['a count of 0', bodyFor(0)],
  ['a count of 65', bodyFor(65)],
])('%s is malformed, even where work is free', async (_name, body) => {
  const gate = await startGate();
  expect(await pay(gate, { body })).toMatchObject({ status: 400, code: 'work-malformed' });
  expect(gate.core.passes.size).toBe(0);
});

test('work that is missing, garbled, for another count or too late buys nothing', async () => {
  const gate = await startGate({ price: 1 });
  const { body, headers } = await work(gate, 1);
  const codeOf = async (payment) => (await pay(gate, payment)).code;
  expect(await codeOf({ body })).toBe('work-needed');
  expect(await codeOf({ body, headers: { 'postern-work': 'price=' } })).toBe('work-malformed');
  expect(await codeOf({ body: Buffer.from(body).fill(64, 0, 1), headers })).toBe('work-invalid');
  gate.now += 300;
  expect(await codeOf({ body, headers })).toBe('quote-expired');
  expect(gate.core.passes.size).toBe(0);
});
