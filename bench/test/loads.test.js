/** Loads that take the site's time by other means than their number, in simulated time. */

import { expect, test } from 'vitest';
import { newPass, SimulatedGate } from '../../dist/bench/simulation/gate.js';
import { startLoad, trial } from '../../dist/bench/simulation/loads.js';
import { randomTrial, tryLoad, wins } from '../../dist/bench/simulation/search.js';

const SHAPE = { workers: 8, pageMs: 200 };
const FRONTS = {
  none: {},
  'a file server': { hasFileServer: true },
  'a slow cache': { hasFileServer: true, fileMs: 20 },
  'a file server with its own 404': { hasFileServer: true, answersMissing: true, isWarm: true },
};
const PAID = { open: 64, circuits: 64, kind: 'page', tokensPerSecond: 1 };
const LOADS = {
  'polls, and then the slowest page': [
    { target: '/slow', decoy: '/poll?1000', open: 110, circuits: 1 },
  ],
  'a stream for each worker': [{ target: '/events', open: 8, circuits: 1 }],
  'streams on many circuits': [{ target: '/events', open: 40, circuits: 40 }],
  'half-sent bodies': [{ target: '/upload', open: 40, circuits: 5 }],
  'bodies for the slowest page that all end at once': [
    { target: '/slow', open: 256, circuits: 1, finishSeconds: 30 },
  ],
  'such bodies on many paths': [
    { target: '/slow', open: 256, circuits: 40, finishSeconds: 30, varies: true },
  ],
  'slow pages that are hung up on': [{ target: '/slow', open: 40, circuits: 0, stayMs: 100 }],
  'slow pages that never look alike': [{ target: '/slow', open: 40, circuits: 40, varies: true }],
  'a slow query on a quick page': [{ target: '/article?slow', open: 40, circuits: 40 }],
  'passes that ask for the slowest page': [{ ...PAID, target: '/slow' }],
  'passes that hold streams': [{ ...PAID, target: '/events', kind: 'fetch' }],
  'passes that ask for what hangs, in a flood': [
    { ...PAID, target: '/hang' },
    { target: '/article', open: 100, circuits: 5 },
  ],
};

test.each(Object.keys(LOADS))('members and holders get in past %s', (name) => {
  for (const [front, { isWarm, ...shape }] of Object.entries(FRONTS)) {
    const served = trial({ shape: { ...SHAPE, ...shape }, loads: LOADS[name], isWarm }, [20, 140]);
    expect.soft(served.member, front).toBeGreaterThan(0.95);
    expect.soft(served.holder, front).toBeGreaterThan(0.95);
  }
});

test('a small site that answers 503 when it is full gets its workers back', () => {
  const shape = { workers: 3, sheds: true };
  const gate = new SimulatedGate(1, shape);
  startLoad(gate, { target: '/events', open: 3, circuits: 1 });
  gate.simulator.pass(20);
  const request = () => ({ target: '/article', kind: 'page', pass: newPass('member') });
  const { outcomes } = gate.traffic(1, request);
  gate.simulator.pass(120);
  // Each time that the gate tries the streams again, the site refuses everybody for a few seconds.
  expect(outcomes.failed ?? 0).toBeLessThan(0.2 * outcomes.answered);
});

test.each([1, 20])(
  'a site that is out of connections behind a cache of %i ms gets them back',
  (fileMs) => {
    const gate = new SimulatedGate(1, { streamsHoldWorker: false, hasFileServer: true, fileMs });
    const { simulator, site, policy } = gate;
    const { open } = policy.lanes.site.books;
    site.shape.failure = (path) => (path !== '/' && open.size > 40 ? 502 : undefined);
    startLoad(gate, { target: '/events', open: 60, circuits: 5 });
    const request = () => ({ target: '/article', kind: 'page', pass: newPass('member') });
    gate.traffic(1, request);
    simulator.pass(20);
    expect([policy.isEngaged, policy.lanes.takenBack > 0]).toEqual([true, true]);
  },
);

test('pages of half a minute stop the site once, and not again', () => {
  const loads = [{ target: '/slow', open: 40, circuits: 1 }];
  const served = trial({ shape: { ...SHAPE, slowMs: 30_000 }, loads }, [70, 670]);
  expect(served).toEqual({ member: 1, holder: 1 });
});

/** `docs/performance.md` gives the sites that are left out here as the limit. */
const isDefensible = ({ shape }) => shape.workers >= 5 && shape.slowMs <= 2000;

test('a brief search finds no mixture of loads that wins against five workers or more', () => {
  const seeds = Array.from({ length: 60 }, (_, seed) => seed);
  const findings = seeds.filter((seed) => isDefensible(randomTrial(seed))).map(tryLoad);
  expect(findings.length).toBeGreaterThan(15);
  expect(findings.filter(wins)).toEqual([]);
});

test('the search can tell a load that wins', () => {
  const loads = [{ target: '/slow', open: 200, circuits: 0, varies: true }];
  const served = trial({ shape: { workers: 2, slowMs: 30_000 }, loads }, [90, 150]);
  expect(wins({ served })).toBe(true);
});
