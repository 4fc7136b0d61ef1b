/** The gate's own policy in simulated time, so these are quick and always end alike. */

import { describe, expect, test } from 'vitest';
import { quantile } from '../../dist/bench/measure.js';
import { SimulatedGate } from '../../dist/bench/simulation/gate.js';
import { Simulator } from '../../dist/bench/simulation/simulator.js';
import { pool, SITES } from '../../dist/bench/simulation/sites.js';

const BROWSER = { queueClass: 'stranger', canAnswer: true };
const GIT = { queueClass: 'stranger' };

function before(site, settings) {
  const simulator = new Simulator(5);
  return { simulator, gate: new SimulatedGate(simulator, site(simulator), settings) };
}

function secondsUntil(simulator, condition) {
  const began = simulator.now;
  while (!condition() && simulator.now - began < 120_000) simulator.pass(0.1);
  return (simulator.now - began) / 1000;
}

const p99 = ({ latencies }) => quantile(latencies, 0.99);
const lost = ({ outcomes }) => outcomes.challenged + outcomes.failed + outcomes['turned-away'];

describe.each(Object.keys(SITES).filter((name) => name !== 'a hundred workers'))('%s', (name) => {
  test('is never challenged at half its capacity, and is held through a flood', () => {
    const calm = before(SITES[name]);
    const ordinary = calm.gate.traffic(50, BROWSER);
    calm.simulator.pass(300);
    expect(lost(ordinary)).toBe(0);

    // This gate has never seen a calm day.
    const { simulator, gate } = before(SITES[name]);
    const floods = [gate.traffic(2500, BROWSER), gate.traffic(2500, GIT)];
    const holders = gate.traffic(30, { queueClass: 'work' });
    expect(secondsUntil(simulator, () => gate.policy.isEngaged)).toBeLessThan(3);
    expect(
      secondsUntil(simulator, () => !gate.policy.isEngaged || simulator.now > 45_000),
    ).toBeGreaterThan(40);
    expect(lost(holders)).toBe(0);
    expect(p99(holders)).toBeLessThan(3 * p99(ordinary));
    expect(holders.outcomes.answered + floods[1].outcomes.answered).toBeGreaterThan(45 * 80);

    for (const flood of floods) flood.stop();
    const release = secondsUntil(simulator, () => !gate.policy.isEngaged);
    expect(release).toBeGreaterThan(20);
    expect(release).toBeLessThan(60);
  });
});

test('a site that needs many slots gets them, and is then left alone', () => {
  const { simulator, gate } = before(SITES['a hundred workers']);
  const visitors = gate.traffic(50, BROWSER);
  simulator.pass(60);
  const challenged = lost(visitors);
  simulator.pass(600);
  expect(gate.policy.lanes.limit).toBeGreaterThan(60);
  expect(lost(visitors)).toBe(challenged);
});

test('a mild flood engages the gate, which does not let go while it lasts', () => {
  const { simulator, gate } = before(SITES.even);
  gate.traffic(200, BROWSER);
  expect(secondsUntil(simulator, () => gate.policy.isEngaged)).toBeLessThan(3);
  expect(secondsUntil(simulator, () => !gate.policy.isEngaged)).toBeGreaterThanOrEqual(120);
});

test('the limit follows a site that loses workers, and one that fails rather than queues', () => {
  const simulator = new Simulator(5);
  let site = pool(simulator, 64, () => 100);
  const gate = new SimulatedGate(simulator, (done) => site(done));
  gate.traffic(1000, GIT);
  simulator.pass(20);
  expect(gate.policy.lanes.limit).toBeGreaterThan(32);
  site = pool(simulator, 4, () => 100);
  simulator.pass(60);
  expect(gate.policy.lanes.limit).toBeLessThan(13);
  site = pool(simulator, 16, () => 100, 0);
  simulator.pass(60);
  expect(gate.policy.lanes.limit).toBeLessThan(32);
});

test('lanes are served in order, and each keeps a share', () => {
  const { simulator, gate } = before(SITES.even);
  const queueClasses = ['member', 'work', 'waited', 'stranger'];
  const tallies = queueClasses.map((queueClass) => gate.traffic(500, { queueClass }));
  simulator.pass(30);
  const [member, work, waited, stranger] = tallies.map(({ outcomes }) => outcomes.answered / 3000);
  expect(member).toBeGreaterThan(0.7);
  expect(work).toBeGreaterThan(0.05);
  expect(Math.min(waited, stranger)).toBeGreaterThan(0.025);
});

test('members are all served through a flood of passes, whose requests then cost more', () => {
  const { simulator, gate } = before(SITES.even);
  gate.traffic(5000, { queueClass: 'work' });
  const members = gate.traffic(50, { queueClass: 'member' });
  simulator.pass(30);
  expect(lost(members)).toBe(0);
  expect(p99(members)).toBeLessThan(500);
  expect([gate.policy.costIn('member'), gate.policy.costIn('work')]).toEqual([1, 10]);
});

test('one circuit that fills the queue takes only its turn', () => {
  const { simulator, gate } = before(SITES.even);
  gate.traffic(5000, { ...GIT, flow: 'one circuit' });
  const others = gate.traffic(20, GIT);
  simulator.pass(30);
  expect(lost(others)).toBe(0);
  expect(p99(others)).toBeLessThan(400);
});

test('a pinned limit is never passed, and a request that never ends loses its slot', () => {
  const simulator = new Simulator(5);
  let reached = 0;
  const gate = new SimulatedGate(simulator, () => reached++, { maxInFlight: 3 });
  for (const queueClass of ['stranger', 'work', 'member']) gate.traffic(10, { queueClass });
  simulator.pass(9);
  expect(reached).toBe(3);
  simulator.pass(9);
  expect(reached).toBe(6);
});
