/** Who loses a place when strangers fill one of a directory's tables. */

import { expect, onTestFinished, test } from 'vitest';
import { DIRECTORY_ROUTES, MAX_QUERY_BYTES, queryBytes } from '#sdk/wire/directory.js';
import { listen } from '#service/common/http/listener.js';
import { MAX_WAITING_QUERIES } from '#service/directory/lattice/query-queue.js';
import { Turns } from '#service/directory/turns.js';
import { onCircuit } from '../support/circuits.js';
import { holdTasks, post, sample, startDirectory } from '../support/directory.js';
import { addressOf } from '../support/gate.js';
import { ask, dial, requestTo, until } from '../support/http.js';

/** Another way into `directory`. `send` resolves once the server has read all that was sent. */
async function entranceTo(directory, proxyProtocol) {
  let arrive;
  const handle = (request, response) => {
    directory.core.handle(request, response);
    arrive(request.socket);
  };
  const listener = await listen(handle, { host: '127.0.0.1', port: 0, proxyProtocol, log() {} });
  onTestFinished(() => listener.close());
  const server = addressOf(listener.address);
  return async function send(circuit, route, length, body) {
    const head = requestTo(server, `POST ${DIRECTORY_ROUTES[route]}`, `Content-Length: ${length}`);
    const text = onCircuit(proxyProtocol ? circuit : undefined) + head + body;
    const arrived = new Promise((resolve) => {
      arrive = resolve;
    });
    const [wire, own] = await Promise.all([dial(server, text), arrived]);
    if (own.bytesRead < text.length) await until(() => own.bytesRead === text.length);
    return wire;
  };
}

const HALF_SENT = '\0'.repeat(60_000);
/** Each takes the room of a whole query, and 64 MiB hold fewer than this. */
const FLOOD = 600;

test('half-sent bodies do not close a directory: the oldest are cut off', async () => {
  const directory = await startDirectory();
  const send = await entranceTo(directory, false);
  const wires = [];
  while (wires.length < FLOOD) wires.push(await send(0, 'query', MAX_QUERY_BYTES, HALF_SENT));
  const length = queryBytes((await ask(directory, DIRECTORY_ROUTES.layout)).body);
  expect((await post(directory, 'query', Buffer.alloc(length))).status).toBe(200);
  expect(await wires[0].rest()).toMatch(/^HTTP\/1.1 503 .*too many bodies/s);
});

test("with PROXY lines, a slow upload outlasts other circuits' half-sent bodies", async () => {
  const send = await entranceTo(await startDirectory(), true);
  const { text } = sample();
  const slow = await send(99, 'publish', text.length, text.slice(0, 100));
  const wires = [];
  while (wires.length < FLOOD) {
    wires.push(await send(wires.length % 5, 'query', MAX_QUERY_BYTES, HALF_SENT));
  }
  expect(await wires[0].rest()).toMatch(/^HTTP\/1.1 503 /);
  await slow.send(text.slice(100));
  expect(await slow.read()).toMatch(/^HTTP\/1.1 200 /);
});

test("one circuit's queries lose their places, and another's keeps its own", async () => {
  const directory = await startDirectory();
  const send = await entranceTo(directory, true);
  const length = queryBytes((await ask(directory, DIRECTORY_ROUTES.layout)).body);
  const query = (circuit) => send(circuit, 'query', length, '\0'.repeat(length));
  const hold = holdTasks(directory.workers.answerer, 'answer');
  await query(1);
  await until(() => hold.held.length === 1);
  const [early, flood] = [await query(2), []];
  while (flood.length < MAX_WAITING_QUERIES) flood.push(await query(1));
  const late = await query(3);
  for (const wire of flood.slice(0, 2)) expect(await wire.read()).toMatch(/^HTTP\/1.1 503 /);
  for (const { socket } of flood) socket.destroy();
  hold.release();
  for (const wire of [early, late]) expect(await wire.read()).toMatch(/^HTTP\/1.1 200 /);
});

test("turns keep their order, and only the heaviest stranger's are lost", async () => {
  const turns = new Turns({ places: 3, atOnce: 1, whenFull: 'full' });
  const [heavy, light, ran] = [{}, {}, []];
  const flows = [heavy, light, undefined, heavy, heavy, undefined, heavy, {}];
  const job = (at) => () => {
    if (ran.push(at) === 3) throw new Error('a job may fail');
    return Promise.resolve('ran');
  };
  const outcomes = flows.map((flow, at) => turns.run(job(at), flow).catch((it) => it.code));
  const expected = ['ran', 'ran', undefined, 'busy', 'busy', 'ran', 'ran', 'ran'];
  expect(await Promise.all(outcomes)).toEqual(expected);
  expect(ran).toEqual([0, 1, 2, 5, 6, 7]);
});
