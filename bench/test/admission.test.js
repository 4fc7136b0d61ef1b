/** The gate's own policy in simulated time, so these are quick and always end alike. */

import { describe, expect, test } from 'vitest';
import { quantile } from '../../dist/bench/measure.js';
import { newPass, SimulatedGate } from '../../dist/bench/simulation/gate.js';
import { startLoad } from '../../dist/bench/simulation/loads.js';
import { rateLimit, SITES } from '../../dist/bench/simulation/sites.js';
import { Flow } from '../../dist/service-node/gate/policy/flow.js';

const browser = () => ({ target: '/article', kind: 'page' });
const git = () => ({ target: '/article', kind: 'other' });
const holding = (queueClass) => () => ({ ...git(), pass: newPass(queueClass, 1e6) });

function secondsUntil({ simulator }, condition) {
  const began = simulator.now;
  while (!condition() && simulator.now - began < 120_000) simulator.pass(0.1);
  return (simulator.now - began) / 1000;
}

const p99 = ({ latencies }) => quantile(latencies, 0.99);
const lost = ({ outcomes: { answered: _, ...others } }) => others;

describe.each(Object.keys(SITES))('%s', (name) => {
  test('is never challenged at half its capacity, and is held through a flood', () => {
    const calm = new SimulatedGate(5, SITES[name]);
    const ordinary = calm.traffic(50, browser);
    calm.simulator.pass(300);
    expect(lost(ordinary)).toEqual({});

    // This gate has never seen a calm day.
    const gate = new SimulatedGate(5, SITES[name]);
    const { simulator, policy, site } = gate;
    const floods = [gate.traffic(1000, browser), gate.traffic(1000, git)];
    const early = gate.traffic(30, holding('work'));
    // A site's size shows no sooner than a few of its pages are done.
    const soon = 3 + (10 * site.shape.pageMs) / 1000;
    expect(secondsUntil(gate, () => policy.isEngaged)).toBeLessThan(soon);
    simulator.pass(soon);
    early.stop();
    const holders = gate.traffic(30, holding('work'));
    const began = { at: simulator.now, served: site.served };
    const isOver = () => !policy.isEngaged || simulator.now > began.at + 45_000;
    expect(secondsUntil(gate, isOver)).toBeGreaterThan(44);
    expect([lost(early), lost(holders)]).toEqual([{}, {}]);
    expect(p99(holders)).toBeLessThan(3 * p99(ordinary));
    // Strangers have only a small share for a while after a stall.
    expect(site.served - began.served).toBeGreaterThan(45 * 60);

    for (const flood of floods) flood.stop();
    const release = secondsUntil(gate, () => !policy.isEngaged);
    expect(release).toBeGreaterThan(20);
    expect(release).toBeLessThan(60);
  });
});

test.each([1, 2, 3, 4])(
  "from a flood's first moment, a busy machine's hiccups cost holders no slow page (seed %i)",
  (seed) => {
    const gate = new SimulatedGate(seed, { workers: 8, pageMs: 2, slowMs: 800, hiccups: 0.05 });
    const mixed = (request) => {
      let count = 0;
      return () => ({ ...request(), target: count++ % 10 ? '/file' : '/slow' });
    };
    for (const request of [browser, git]) gate.traffic(500, mixed(request));
    const holders = gate.traffic(30, mixed(holding('work')));
    gate.simulator.pass(40);
    expect(lost(holders)).toEqual({});
    expect(p99(holders)).toBeLessThan(2 * 800);
  },
);

describe('a calm day', () => {
  const LASTING = {
    '1,000 long polls': { target: '/poll?25000', open: 1000, circuits: 0 },
    '1,000 long polls on ten circuits': { target: '/poll?25000', open: 1000, circuits: 10 },
    '200 short polls': { target: '/poll?1000', open: 200, circuits: 0 },
    '500 streams': { target: '/events', open: 500, circuits: 0 },
    '300 slow uploads': { target: '/upload', open: 300, circuits: 3 },
    'a page that takes three minutes': { target: '/slow', open: 1, circuits: 1 },
  };

  test.each(Object.keys(LASTING))('with %s, from a cold start, delays no other page', (name) => {
    const shape = { workers: 8, pageMs: 200, slowMs: 180_000, streamsHoldWorker: false };
    const gate = new SimulatedGate(5, shape);
    const { simulator, policy } = gate;
    startLoad(gate, { ...LASTING[name], kind: 'fetch' });
    const pages = gate.traffic(5, browser);
    expect(secondsUntil(gate, () => policy.isEngaged)).toBeGreaterThanOrEqual(120);
    simulator.pass(120);
    expect(lost(pages)).toEqual({});
    expect(Math.max(...pages.latencies)).toBeLessThan(1.2 * shape.pageMs + 50);
    expect([policy.lanes.takenBack, policy.lanes.counts.unverified.turnedAway]).toEqual([0, 0]);
    expect(policy.lanes.site.books.open.size).toBeGreaterThan(0.9 * LASTING[name].open);
  });

  test.each([
    ['one route', () => '/pollForm?20'],
    [
      'as many paths',
      (count) =>
        `/poll${'abcdefghijklmnopqrstuvwxyz'.slice(count % 26)}${'x'.repeat(count % 23)}?20`,
    ],
  ])(
    'with bodies that take a second each, on %s, delays neither them nor a fetch',
    (_, targetOf) => {
      const gate = new SimulatedGate(5, { workers: 64, pageMs: 300 });
      const { simulator, policy } = gate;
      let count = 0;
      const post = () => ({
        target: targetOf(count++),
        kind: 'fetch',
        sentAt: simulator.now + 1000,
      });
      const posts = [];
      while (posts.length < 6) {
        posts.push(gate.traffic(10, post));
        simulator.pass(3);
      }
      const fetches = gate.traffic(5, () => ({ target: '/article', kind: 'fetch' }));
      expect(secondsUntil(gate, () => policy.isEngaged)).toBeGreaterThanOrEqual(120);
      expect([...posts, fetches].map(lost)).toEqual(Array(7).fill({}));
      expect(p99(posts.at(-1))).toBeLessThan(1500);
      expect(p99(fetches)).toBeLessThan(1.2 * 300 + 50);
    },
  );

  test('loses no upload that ends while the site pauses', () => {
    const gate = new SimulatedGate(5, { workers: 32, streamsHoldWorker: false });
    const { simulator, site } = gate;
    startLoad(gate, { target: '/pollShort?2000', open: 2, circuits: 0, kind: 'fetch' });
    const outcomes = [];
    for (let count = 0; count < 12; count++) {
      gate.ask({ target: '/save', kind: 'fetch', sentAt: 33_000 }, (it) => outcomes.push(it));
    }
    simulator.pass(30);
    site.pausedUntil = simulator.now + 8000;
    simulator.pass(20);
    expect(outcomes).toEqual(Array(12).fill('answered'));
  });

  test('is not ended by a few 502s after which nobody comes', () => {
    const gate = new SimulatedGate(5, { streamsHoldWorker: false });
    const { simulator, site, policy } = gate;
    startLoad(gate, { target: '/events', open: 200, circuits: 0, kind: 'fetch' });
    simulator.pass(30);
    gate.ask({ target: '/pollShort?1500', kind: 'fetch' }, () => {});
    site.shape.failure = () => 502;
    simulator.pass(3);
    expect(policy.lanes.site.health.isOutOfConnections).toBe(true);
    site.shape.failure = undefined;
    expect(secondsUntil(gate, () => policy.isEngaged)).toBeGreaterThanOrEqual(120);
  });

  test('brings a site that answers promptly no probe', () => {
    const gate = new SimulatedGate(5, { workers: 16, pageMs: 10 });
    gate.traffic(200, browser);
    gate.simulator.pass(120);
    expect(gate.policy.lanes.site.health.probes).toBe(0);
  });

  test("is not ended by a visitor's own slow requests", () => {
    const gate = new SimulatedGate(5);
    startLoad(gate, { target: '/hang', open: 500, circuits: 0, kind: 'page', varies: true });
    const pages = gate.traffic(20, browser);
    expect(secondsUntil(gate, () => gate.policy.isEngaged)).toBeGreaterThanOrEqual(120);
    expect(lost(pages)).toEqual({});
  });

  test.each([
    ['is slow once a minute', (second) => (second % 60 === 30 ? 2500 : 30)],
    ['has become slow', (second) => (second > 30 ? 700 : 30)],
    ['always takes four seconds', () => 4000],
  ])('is not ended by a front page that %s', (_, frontMsAt) => {
    const gate = new SimulatedGate(5, { workers: 64, streamsHoldWorker: false });
    startLoad(gate, { target: '/poll?25000', open: 30, circuits: 0, kind: 'fetch' });
    startLoad(gate, { target: '/events', open: 10, circuits: 0, kind: 'fetch' });
    const pages = gate.traffic(2, browser);
    for (let second = 0; second < 600; second++) {
      gate.site.shape.frontMs = frontMsAt(second);
      gate.simulator.pass(1);
    }
    expect([lost(pages), gate.policy.lanes.takenBack]).toEqual([{}, 0]);
    expect(p99(pages)).toBeLessThan(100);
  });

  /** A chat site with pages and lasting requests, which is disturbed twice, `seconds` apart. */
  function chatThrough(disturb, seconds = 300) {
    const gate = new SimulatedGate(5, { workers: 8, streamsHoldWorker: false });
    startLoad(gate, { target: '/poll?25000', open: 30, circuits: 0, kind: 'fetch' });
    startLoad(gate, { target: '/events', open: 200, circuits: 0, kind: 'fetch' });
    // These keep the gate probing.
    startLoad(gate, { target: '/pollShort?2000', open: 2, circuits: 0, kind: 'fetch' });
    gate.traffic(1, browser);
    let wasEngaged = false;
    for (let tenth = 0; tenth < 20 * seconds; tenth++) {
      if (tenth % (10 * seconds) === 600) disturb(gate);
      gate.simulator.pass(0.1);
      wasEngaged ||= gate.policy.isEngaged;
    }
    return { wasEngaged, cut: gate.policy.lanes.takenBack };
  }

  test.each([
    ['pauses for 8 s', ({ site, simulator }) => (site.pausedUntil = simulator.now + 8000)],
    [
      'answers 502 for 3 s',
      ({ site, simulator }) => {
        const until = simulator.now + 3000;
        site.shape.failure = (path) =>
          simulator.now < until && !path.startsWith('/poll') ? 502 : undefined;
      },
    ],
    [
      'fails on one front page in ten',
      ({ site, simulator }) => {
        site.shape.failure = (path) => (path === '/' && simulator.random() < 0.1 ? 500 : undefined);
      },
    ],
    [
      'fails on its front page, and has a front server that answers the other probe',
      ({ site }) => {
        Object.assign(site.shape, { hasFileServer: true, answersMissing: true });
        site.shape.failure = (path) => (path === '/' ? 500 : undefined);
      },
    ],
    ...[500, 503].map((status) => [
      `begins to answer ${status} on one of the probed paths`,
      ({ site }) => (site.shape.failure = (path) => (path === '/' ? status : undefined)),
    ]),
  ])('is not ended by a site that %s', (_, disturb) => {
    expect(chatThrough(disturb)).toMatchObject({ wasEngaged: false, cut: 0 });
  });

  test('is ended by pauses that take more than a small share of the time', () => {
    const pause = ({ site, simulator }) => (site.pausedUntil = simulator.now + 8000);
    expect(chatThrough(pause, 90).wasEngaged).toBe(true);
  });

  test('comes back after the site has become slower for good', () => {
    const gate = new SimulatedGate(5, { workers: 32 });
    startLoad(gate, { target: '/poll?25000', open: 100, circuits: 0, kind: 'fetch' });
    const stop = gate.traffic(2, browser).stop;
    gate.simulator.pass(60);
    gate.site.shape.pageMs = 900;
    gate.simulator.pass(600);
    stop();
    const pages = gate.traffic(2, browser);
    gate.simulator.pass(120);
    expect(lost(pages)).toEqual({});
    expect(p99(pages)).toBeLessThan(1200);
  });
});

test('polls that were shown to be idle go on through a flood', () => {
  const gate = new SimulatedGate(5);
  startLoad(gate, { target: '/poll?25000', open: 200, circuits: 0, kind: 'fetch' });
  gate.simulator.pass(60);
  gate.traffic(1000, browser);
  gate.simulator.pass(120);
  const { lanes } = gate.policy;
  expect([gate.policy.isEngaged, lanes.takenBack]).toEqual([true, 0]);
  expect(lanes.site.books.open.size).toBeGreaterThan(150);
});

test('a crowd that the site can bear is let back in after a stall', () => {
  const gate = new SimulatedGate(5, SITES.uneven);
  gate.traffic(60, browser);
  gate.simulator.pass(30);
  gate.site.shape.workers = 2;
  expect(secondsUntil(gate, () => gate.policy.isEngaged)).toBeLessThan(5);
  gate.simulator.pass(20);
  gate.site.shape.workers = 16;
  gate.simulator.pass(300);
  expect(gate.policy.isEngaged).toBe(false);
});

test('a mild flood engages the gate, which does not let go while it lasts', () => {
  const gate = new SimulatedGate(5);
  gate.traffic(200, browser);
  expect(secondsUntil(gate, () => gate.policy.isEngaged)).toBeLessThan(3);
  expect(secondsUntil(gate, () => !gate.policy.isEngaged)).toBeGreaterThanOrEqual(120);
});

test('the limit follows a site that loses workers, and one that fails rather than queues', () => {
  const gate = new SimulatedGate(5, { workers: 64, pageMs: 100 });
  const { simulator, site } = gate;
  const { limits } = gate.policy.lanes.site;
  gate.traffic(1000, holding('work'));
  simulator.pass(60);
  expect(limits.all).toBeGreaterThan(32);
  site.shape.workers = 4;
  simulator.pass(60);
  expect(limits.all).toBeLessThan(13);
  Object.assign(site.shape, { workers: 16, sheds: true });
  simulator.pass(60);
  const members = gate.traffic(10, holding('member'));
  simulator.pass(120);
  expect(members.outcomes.failed ?? 0).toBeLessThan(0.05 * members.outcomes.answered);
});

describe.each([429, 503])('a site that answers %i', (status) => {
  const limitOn = ({ simulator }) => rateLimit(simulator, { perSecond: 20, burst: 20, status });

  test.each([
    ['browsers', browser, 2],
    ['programs', git, 2],
    ['programs', git, 300],
  ])('above a rate is held through a flood of %s (%#)', (_, flooder, pageMs) => {
    const gate = new SimulatedGate(5, { workers: 64, pageMs });
    const { simulator, policy, site } = gate;
    site.shape.failure = limitOn(gate);
    const flood = gate.traffic(1000, flooder);
    expect(secondsUntil(gate, () => policy.isEngaged)).toBeLessThan(4);
    simulator.pass(5);
    const holders = gate.traffic(5, holding('work'));
    expect(secondsUntil(gate, () => !policy.isEngaged)).toBeGreaterThanOrEqual(120);
    const { answered, failed = 0, ...others } = holders.outcomes;
    expect(others).toEqual({});
    expect(failed).toBeLessThan(0.05 * answered);
    expect(p99(holders)).toBeLessThan(2000);

    flood.stop();
    site.shape.failure = undefined;
    // The longest that the gate stays wary.
    simulator.pass(1800);
    const ordinary = gate.traffic(100, browser);
    simulator.pass(30);
    expect(lost(ordinary)).toEqual({});
  });

  test('on its login form is not slowed by a flood of that', () => {
    const gate = new SimulatedGate(5);
    gate.site.shape.failure = (path) => (path === '/login' ? status : undefined);
    gate.traffic(500, () => ({ ...git(), target: '/login' }));
    const visitors = gate.traffic(50, browser);
    gate.simulator.pass(120);
    expect(lost(visitors)).toEqual({});
    expect(p99(visitors)).toBeLessThan(300);
  });

  test('to every probe is slowed only for a moment', () => {
    const gate = new SimulatedGate(5, { workers: 64, pageMs: 2 });
    gate.site.shape.failure = (path) => (path === '/article' ? undefined : status);
    gate.traffic(50, () => ({ ...git(), target: '/login' }));
    gate.traffic(50, git);
    gate.simulator.pass(30);
    const visitors = gate.traffic(50, git);
    gate.simulator.pass(120);
    expect(lost(visitors)).toEqual({});
    expect(p99(visitors)).toBeLessThan(300);
  });
});

test('lanes are served in order, and each keeps a share', () => {
  const gate = new SimulatedGate(5);
  const loads = [holding('member'), holding('work'), holding('waited'), git];
  const tallies = loads.map((request) => gate.traffic(150, request));
  gate.simulator.pass(30);
  const [member, work, waited, stranger] = tallies.map(({ outcomes }) => outcomes.answered / 3000);
  expect(member).toBeGreaterThan(0.7);
  expect(work).toBeGreaterThan(0.05);
  expect(Math.min(waited, stranger)).toBeGreaterThan(0.025);
});

test('one circuit that fills the queue is served after those that have used less', () => {
  const gate = new SimulatedGate(5);
  const circuit = new Flow();
  gate.traffic(2000, () => ({ ...git(), circuit }));
  gate.simulator.pass(5);
  const others = gate.traffic(20, git);
  gate.simulator.pass(30);
  expect(lost(others)).toEqual({});
  expect(p99(others)).toBeLessThan(400);
});

test('a pinned limit is never passed, until a request has lasted ten seconds at a healthy site', () => {
  const gate = new SimulatedGate(5, {}, { maxInFlight: 3 });
  for (const request of [git, holding('work'), holding('member')]) {
    gate.traffic(10, () => ({ ...request(), target: '/hang' }));
  }
  const { open } = gate.policy.lanes.site.books;
  gate.simulator.pass(9);
  expect(open.size).toBe(3);
  gate.simulator.pass(9);
  expect(open.size).toBe(6);
});
