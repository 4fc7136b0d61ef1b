/** Who is answered first when the gate's own time is short. */

import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ROUTES } from '#sdk/wire/names.js';
import { answerInTurn, noteAccepted } from '#service/common/http/turns.js';
import { startGate } from '../support/gate.js';
import { dial, requestTo, until, wireOf } from '../support/http.js';
import { GREETING } from '../support/site.js';
import { buyPass } from '../support/tokens.js';

const many = (count, make) => Promise.all(Array.from({ length: count }, make));

/** Connections that have each been answered `times` times. */
function regulars(gate, count, request, times) {
  return many(count, async () => {
    const wire = await dial(gate);
    for (let time = 0; time < times; time++) await wire.send(request).then(() => wire.read());
    return wire;
  });
}

/** Resolves to its place among all that are answered. */
function placeOf(wire, request, order) {
  wire.socket.write(request);
  return once(wire.socket, 'data').then(() => order.push(wire));
}

test.each([
  ['is refused', 'HEAD /', 1],
  ["asks for the gate's own pages", `HEAD ${ROUTES.directory}`, 16],
])('newcomers are not kept from connecting by a crowd that %s', async (_name, start, times) => {
  const gate = await startGate();
  const request = requestTo(gate, start);
  const crowd = await regulars(gate, 200, request, times);
  const order = [];
  const newcomers = many(40, () => {
    const socket = connect(gate.port, '127.0.0.1');
    onTestFinished(() => socket.destroy());
    return placeOf(wireOf(socket), request, order);
  });
  await Promise.all(crowd.map((wire) => placeOf(wire, request, order)));
  expect(Math.max(...(await newcomers))).toBeLessThan(100);
});

test('a connection that has been served since its last refusal hears the next at once', async () => {
  const gate = await startGate();
  const request = requestTo(gate, 'HEAD /');
  const [holder, ...crowd] = await regulars(gate, 200, request, 1);
  await holder.send(requestTo(gate, 'GET /', `Cookie: ${await buyPass(gate)}`));
  await holder.read(GREETING);
  const order = [];
  const places = await Promise.all([...crowd, holder].map((it) => placeOf(it, request, order)));
  expect(places.at(-1)).toBeLessThan(50);
});

test('a flood of new connections holds the line up for only three seconds', async () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => vi.useRealTimers());
  let [turns, isAnswered] = [0, false];
  const accept = () => {
    noteAccepted();
    turns += 1;
    if (!isAnswered) setImmediate(accept);
  };
  accept();
  answerInTurn({}, 0, () => {
    isAnswered = true;
  });
  while (turns < 100 && !isAnswered) await new Promise(setImmediate);
  expect(isAnswered).toBe(false);
  vi.advanceTimersByTime(3000);
  await until(() => isAnswered);
});
