/** The challenge page's files under a flood. The gate's stopwatch stands still. */

import { expect, test, vi } from 'vitest';
import { loadAssets } from '#service/gate/pages/assets.js';
import { ENGLISH } from '#service/gate/pages/languages.js';
import { onCircuit } from '../support/circuits.js';
import { startGate } from '../support/gate.js';
import { dial, requestTo, until } from '../support/http.js';

const { files, scriptFor } = await loadAssets();
const sizeOf = (path, encoding) => files.get(path).variantFor(encoding).body.length;
const PATHS = [scriptFor(ENGLISH)];
const [LARGEST] = PATHS;
const GZIP = 'Accept-Encoding: gzip';
const WHOLE_PAGE = PATHS.reduce((sum, path) => sum + sizeOf(path, 'gzip'), 0);

/** Its bandwidth is used up, and `allow` gives it more. */
async function starvedGate(queue) {
  const gate = await startGate({ proxyProtocol: true, stopwatch: () => 0 });
  const limiter = gate.core.policy.limiters.assets;
  limiter.options.queue = queue;
  limiter.takeNow(limiter.options.burst);
  const enter = vi.spyOn(limiter, 'enter');
  gate.request = (circuit, target, ...headers) =>
    dial(gate, onCircuit(circuit) + requestTo(gate, target, ...headers));
  gate.get = async (circuit, path, ...headers) => {
    const entered = enter.mock.calls.length;
    const wire = await gate.request(circuit, `GET ${path}`, ...headers);
    await until(() => enter.mock.calls.length > entered);
    return wire;
  };
  gate.allow = (bytes) => {
    limiter.refund(bytes);
    limiter.tick();
  };
  return Object.assign(gate, { limiter });
}

const statusOf = async (wire) => Number((await wire.read()).split(' ')[1]);

/** Asks for every file at once, and gives the gate just the bandwidth for those. */
async function expectPageToLoad(gate) {
  const wires = [];
  for (const path of PATHS) wires.push(await gate.get(9999, path, GZIP));
  gate.allow(WHOLE_PAGE);
  expect(await Promise.all(wires.map(statusOf))).toEqual(PATHS.map(() => 200));
}

test('a HEAD request takes no bandwidth', async () => {
  const gate = await starvedGate(16);
  const head = await (await gate.request(1, `HEAD ${LARGEST}`)).read();
  expect(head).toMatch(new RegExp(`^HTTP/1.1 200 .*content-length: ${sizeOf(LARGEST)}\r`, 's'));
  await expectPageToLoad(gate);
});

test.each([
  ['a few circuits', (at) => at % 2, [GZIP]],
  ['a new circuit each time, uncompressed', (at) => at, []],
])('a newcomer goes before a full queue from %s', async (_, circuitFor, headers) => {
  const gate = await starvedGate(16);
  // The first two on each of a few circuits look like any visitor's.
  for (let at = 0; at < 4; at++) await gate.get(circuitFor(at), LARGEST, ...headers);
  gate.allow(4 * sizeOf(LARGEST, headers.join()));
  for (let at = 4; at < 28; at++) await gate.get(circuitFor(at), LARGEST, ...headers);
  expect(gate.limiter.turnedAway).toBe(8);
  await expectPageToLoad(gate);
});

test('a newcomer goes before many circuits that have had their share, read or not', async () => {
  const gate = await starvedGate(16);
  for (let circuit = 0; circuit < 20; circuit++) {
    gate.allow(sizeOf(LARGEST));
    (await gate.get(circuit, LARGEST)).socket.pause();
  }
  for (let circuit = 0; circuit < 20; circuit++) await gate.get(circuit, LARGEST, GZIP);
  await expectPageToLoad(gate);
});

test('one who hangs up while waiting gives its place back, and is sent nothing', async () => {
  const gate = await starvedGate(16);
  const withdraw = vi.spyOn(gate.limiter, 'withdraw');
  for (let at = 0; at < 16; at++) (await gate.get(at, LARGEST, GZIP)).socket.destroy();
  await until(() => withdraw.mock.calls.length === 16);
  await expectPageToLoad(gate);
});
