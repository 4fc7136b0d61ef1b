import { describe, expect, test } from 'vitest';
import { loadSolver } from '#sdk/equix/solver.js';
import { loadEquix } from '#sdk/equix/verifier.js';
import { encodeRequest } from '#sdk/wire/issuance.js';
import { MEDIA_TYPES } from '#sdk/wire/names.js';
import { taskFor } from '#sdk/wire/work.js';
import { DAY, startGate } from '../../support/gate.js';
import * as mint from '../../support/tokens.js';

const { keysOf, mintTokens, orderFrom, payFor, quoteOf, solve, spend, submit } = mint;

/** The refusal is one line of text, the site saw nothing, and the gate still works. */
async function expectRefusal(gate, reply, status, code, reason) {
  expect(reply).toMatchObject({ status, code });
  expect(reply.text).toMatch(/^[ -~]+\.\n$/);
  expect(reply.text).toContain(reason);
  expect(gate.site.seen).toEqual([]);
  expect((await spend(gate, (await mintTokens(gate))[0])).status).toBe(200);
}

describe('work', () => {
  async function paidOrder(price = 2, count = 1) {
    const gate = await startGate({ price });
    const [order, quote] = [await orderFrom(gate, count), await quoteOf(gate)];
    return { gate, order, quote, payment: await payFor(order, quote) };
  }

  test('a quote names the price and lasts five minutes', async () => {
    const gate = await startGate({ price: 7 });
    const quote = await quoteOf(gate);
    expect(quote).toMatchObject({ price: 7, expires: gate.now + 300, maxBatch: 64 });
    gate.now += 1;
    expect((await quoteOf(gate)).seed).not.toEqual(quote.seed);
    expect((await quoteOf(await startGate({ price: 7, now: gate.now - 1 }))).seed).not.toEqual(
      quote.seed,
    );
  });

  const withProofs = (choose) => (paid) => ({ proofs: choose(paid.payment.proofs) });
  test.each([
    [
      'a proof for another batch',
      'is no solution',
      async ({ gate, quote }) => payFor(await orderFrom(gate), quote),
    ],
    ['a repeated proof', 'is repeated', withProofs(([first]) => [first, first])],
    ['a proof too few', 'takes 2 proofs', withProofs(([first]) => [first])],
    ['a proof too many', 'takes 2 proofs', withProofs((proofs) => [...proofs, proofs[0]])],
    ['a bad last proof', 'is no solution', withProofs(([first]) => [first, new Uint8Array(32)])],
    [
      'an invented lower price',
      'is no solution',
      ({ order, quote }) => payFor(order, { ...quote, price: 1 }),
    ],
    ['an invented price of 0', 'not free', () => ({ price: 0, proofs: [] })],
    ['an invented expiry', 'is no solution', ({ quote }) => ({ expires: quote.expires + 1 })],
  ])('refused: %s', async (_name, reason, spoil) => {
    const paid = await paidOrder();
    const reply = await submit(paid.gate, paid.order, { ...paid.payment, ...(await spoil(paid)) });
    expect(reply.headers.connection).toBe('close');
    await expectRefusal(paid.gate, reply, 403, 'work-invalid', reason);
    expect((await submit(paid.gate, paid.order, paid.payment)).status).toBe(200);
  });

  test('refused: too little effort, though every proof is a true solution', async () => {
    const { gate, order, quote, payment } = await paidOrder(1, 32);
    const { prefix, effort } = taskFor(quote, order.body, order.count);
    const { Solver, Runtime } = await loadSolver();
    const { Verdict, verifyProof } = await loadEquix();
    const solver = new Solver(Runtime.Interpreted);
    let weak;
    for (let count = 0; weak === undefined; count++) {
      const nonce = Buffer.alloc(16, count);
      const found = solver.solve(Buffer.concat([prefix, nonce, Buffer.of(0, 0, 0, effort)]));
      const proof = Buffer.concat([nonce, found.subarray(0, 16)]);
      if (found.length > 0 && verifyProof(prefix, effort, proof) !== Verdict.Ok) weak = proof;
    }
    const reply = await submit(gate, order, { ...payment, proofs: payment.proofs.with(15, weak) });
    await expectRefusal(gate, reply, 403, 'work-invalid', 'too little effort');
  });

  test('refused: proofs made for a lower effort than the batch takes', async () => {
    const { gate, order, quote, payment } = await paidOrder(1, 32);
    const proofs = await solve({ ...taskFor(quote, order.body, order.count), effort: 1 });
    const reply = await submit(gate, order, { ...payment, proofs });
    await expectRefusal(gate, reply, 403, 'work-invalid', 'a proof');
  });

  test('refused: an expired quote', async () => {
    const { gate, order, quote, payment } = await paidOrder();
    gate.now = quote.expires;
    await expectRefusal(gate, await submit(gate, order, payment), 403, 'quote-expired', 'expired');
  });

  test('refused: a fourth answer for the same work, with shuffled proofs too', async () => {
    const { gate, order, payment } = await paidOrder();
    const shuffled = { ...payment, proofs: payment.proofs.toReversed() };
    const replies = [];
    for (const sent of [payment, shuffled, payment]) replies.push(await submit(gate, order, sent));
    const [elements, proofs] = [(body) => body.subarray(0, -64), (body) => body.subarray(-64)].map(
      (part) => new Set(replies.map(({ body }) => part(body).toString('hex'))),
    );
    // The same tokens each time. Proofs that shared their randomness would give the key away.
    expect([elements.size, proofs.size]).toEqual([1, 3]);
    expect((await submit(gate, order, payment)).code).toBe('work-used');
    await expectRefusal(gate, await submit(gate, order, shuffled), 409, 'work-used', 'three times');
  });

  test.each([
    [undefined, 403, 'work-needed', 'send Postern-Work'],
    ['', 400, 'work-malformed', 'invalid price'],
    ['price=-1, expires=1, proofs=""', 400, 'work-malformed', 'invalid price'],
    ['price=1, expires=soon, proofs=""', 400, 'work-malformed', 'invalid expires'],
    ['price=1, expires=1, proofs="AAAA"', 400, 'work-malformed', '32 bytes each'],
    ['price=1000000000, expires=999999999999999, proofs=""', 403, 'work-invalid', '16 proofs'],
  ])('refused: Postern-Work of %j', async (header, ...refusal) => {
    const gate = await startGate({ price: 1 });
    const headers = header === undefined ? {} : { 'postern-work': header };
    await expectRefusal(gate, await submit(gate, await orderFrom(gate), null, headers), ...refusal);
  });
});

describe('the batch', () => {
  test.each([1, 2, 64])('of %i yields that many good tokens', async (count) => {
    const gate = await startGate();
    const tokens = await mintTokens(gate, count);
    await Promise.all(tokens.map((token) => spend(gate, token)));
    expect(gate.site.seen).toHaveLength(count);
  });

  const MALFORMED = [422, 'batch-malformed'];
  const TOO_LARGE = [422, 'batch-too-large', 'limit is 64'];
  const holding = (elements) => (body) =>
    encodeRequest({ type: 5, truncatedKeyId: body[2], elements: elements(body.slice(4)) }, 'batch');
  const repeated = (count) => holding((element) => Buffer.alloc(32 * count, element));
  const followedBy = (byte) => holding((good) => Buffer.concat([good, Buffer.alloc(32, byte)]));

  test.each([
    ['an oversized batch', repeated(65), ...TOO_LARGE],
    ['an oversized batch of a megabyte', repeated(32_768), ...TOO_LARGE],
    ['the identity element', holding(() => new Uint8Array(32)), ...MALFORMED, 'element'],
    ['the identity element after a good one', followedBy(0), ...MALFORMED, 'element'],
    ['an element that is not canonical', followedBy(0xff), ...MALFORMED, 'element'],
    ['an empty batch', repeated(0), ...MALFORMED, 'number of bytes'],
    ['an empty body', () => new Uint8Array(), ...MALFORMED, 'cut short'],
    ['a truncated batch', (body) => body.slice(0, -1), ...MALFORMED, 'length'],
    ['an unknown type', (body) => body.with(1, 2), ...MALFORMED, 'unknown type 2'],
    ['an unknown key', (body) => body.with(2, body[2] ^ 0x80), 422, 'key-expired', 'directory'],
  ])('refused: %s', async (_name, spoil, ...refusal) => {
    const gate = await startGate();
    const body = spoil((await orderFrom(gate)).body);
    await expectRefusal(gate, await submit(gate, { body }), ...refusal);
  });

  test.each([
    ['application/octet-stream', 415, 'media-type', 'media type'],
    ['application/private-token-generic-batch-request', 415, 'media-type', 'media type'],
    [MEDIA_TYPES.singleRequest, ...MALFORMED, 'number of bytes'],
  ])('refused: the wrong media type, %s', async (type, ...refusal) => {
    const gate = await startGate();
    const reply = await submit(gate, await orderFrom(gate), null, { 'content-type': type });
    await expectRefusal(gate, reply, ...refusal);
  });

  test('refused: the previous key does not issue', async () => {
    const gate = await startGate();
    gate.now += DAY;
    const order = await orderFrom(gate, 1, { key: (await keysOf(gate))[1] });
    await expectRefusal(gate, await submit(gate, order), 422, 'key-expired', 'does not issue');
  });
});
