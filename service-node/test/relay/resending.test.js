/** The two ends of a request, over a line that the test controls, in simulated time. */

import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Exchange } from '#sdk/relay/exchange.js';
import {
  decodeFrame,
  encodeFrame,
  encodeSet,
  indicesOf,
  MAX_REQUEST_BYTES,
  MAX_RESPONSE_BYTES,
  PIECE_BYTES,
  pieceOf,
} from '#sdk/wire/frames.js';
import { ADDRESS_BYTES } from '#sdk/wire/relay.js';
import { Conversation } from '#service/relay/conversation.js';
import { Responder } from '#service/relay/responder.js';

const ADDRESS = new Uint8Array(ADDRESS_BYTES);
const padded = (message) => Buffer.concat([message], 17 + PIECE_BYTES);

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** `fate()` gives the delay of each copy of a frame that arrives. */
async function carry(request, answer, fate, onFrame = () => {}) {
  const run = { pieces: 0, answered: [] };
  const post = (message, take) => {
    const frame = decodeFrame(padded(message));
    run.pieces += Number(frame.type === 'piece');
    onFrame(run);
    for (const delay of fate()) setTimeout(() => take(frame), delay);
  };
  run.restart = () => {
    run.server?.close();
    run.server = new Conversation({
      answer: (bytes) => answer(run.answered.push(bytes)),
      send: (_, message) => post(message, (frame) => exchange.take(frame)),
      charge() {},
    });
  };
  run.restart();
  const send = (message) => post(message, (frame) => run.server.take(frame));
  const exchange = new Exchange(
    { address: ADDRESS, rttMs: 20, expires: Infinity, send },
    0,
    request,
  );
  const outcome = exchange.response.catch((error) => error).finally(() => exchange.stop());
  await vi.runAllTimersAsync();
  return { ...run, outcome: await outcome };
}

test('a request and its answer arrive whole, however frames are lost, copied and reordered', async () => {
  const length = (max) => fc.oneof(fc.integer({ min: 1, max }), fc.constantFrom(PIECE_BYTES, max));
  const draws = fc.infiniteStream(fc.noBias(fc.nat(99)));
  const holds = async (asked, given, lossPercent, stream) => {
    const draw = () => stream.next().value;
    const fate = () => [0, 1].filter((copy) => draw() >= (copy ? 90 : lossPercent)).map(draw);
    const [request, response] = [randomBytes(asked), randomBytes(given)];
    const { outcome, answered } = await carry(request, async () => response, fate);
    expect(response.equals(outcome)).toBe(true);
    expect(answered.map((bytes) => request.equals(bytes))).toEqual([true]);
  };
  const inputs = [length(MAX_REQUEST_BYTES), length(MAX_RESPONSE_BYTES), fc.nat(40), draws];
  await fc.assert(fc.asyncProperty(...inputs, holds), { seed: 1, numRuns: 40 });
});

test('a slow path and a slow server cause no piece to be sent twice', async () => {
  const response = randomBytes(300 * PIECE_BYTES);
  const slowly = () => new Promise((resolve) => setTimeout(resolve, 90_000, response));
  const { outcome, pieces } = await carry(randomBytes(50 * PIECE_BYTES), slowly, () => [3000]);
  expect([response.equals(outcome), pieces]).toEqual([true, 350]);
});

test('a server that loses its state answers again, and two answers are never mixed', async () => {
  const answer = async (count) => Buffer.alloc(200 * PIECE_BYTES, count);
  let frames = 0;
  const crash = (run) => ++frames === 100 && queueMicrotask(run.restart);
  const { outcome } = await carry(randomBytes(10), answer, () => [10], crash);
  expect((await answer(2)).equals(outcome)).toBe(true);
});

test('a dead path is an error', async () => {
  const { outcome } = await carry(randomBytes(10), undefined, () => []);
  expect(outcome).toMatchObject({ code: 'network', message: expect.stringMatching(/gone silent/) });
});

/** A responder whose channels do not encrypt. */
function startResponder(caps) {
  const state = { now: 0, sent: [], serial: 0 };
  const serve = async () => ({ status: 200, headers: {}, body: Buffer.alloc(9 * PIECE_BYTES) });
  const responder = new Responder(serve, () => state.now, caps);
  function tell(id, frame) {
    const channel = { id: () => Buffer.of(id), open: padded, seal: padded, free() {} };
    const post = (_, message) => state.sent.push(decodeFrame(message));
    responder.receive(channel, encodeFrame({ request: 0, ...frame }), post);
  }
  function poll(id, wanted = []) {
    const body = Buffer.concat([ADDRESS, encodeSet(wanted)]);
    tell(id, { type: 'poll', serial: ++state.serial, body });
    return state.sent.at(-1);
  }
  const begin = (id, index = 0) => tell(id, { type: 'piece', length: MAX_REQUEST_BYTES, index });
  const isKept = (id) => poll(id).body.some(Boolean);
  return Object.assign(state, { responder, tell, poll, begin, isKept });
}

test('past a cap, or after a silence, the longest silent is forgotten', () => {
  const few = startResponder({ conversations: 2, bytes: Infinity });
  for (const id of [1, 2, 1, 3]) few.begin(id);
  expect([1, 3, 2].map(few.isKept)).toEqual([true, true, false]);

  const small = startResponder({ conversations: 9, bytes: 3 * PIECE_BYTES });
  small.begin(1);
  for (const index of [0, 1, 2]) small.begin(2, index);
  expect([2, 1].map(small.isKept)).toEqual([true, false]);
  small.now = 180;
  small.responder.sweep();
  expect(small.isKept(2)).toBe(false);
});

test('polls bring only so many copies of an answer', async () => {
  const { tell, poll, sent } = startResponder();
  const request = Buffer.from('{"method":"GET","site":"","path":"","headers":{}}\n');
  tell(1, { type: 'piece', ...pieceOf(request, 0) });
  poll(1);
  await vi.runAllTimersAsync();
  for (let count = 0; count < 100; count++) poll(1, indicesOf(MAX_RESPONSE_BYTES));
  expect(sent.filter(({ type }) => type === 'piece')).toHaveLength(6 * 10 + 32);
});
