import { expect, test } from 'vitest';
import { adviceFor } from '#service/gate/drill/advice.js';
import { describeReport } from '#service/gate/drill/describe.js';
import { watchEffort } from '#service/gate/drill/effort.js';
import { FLOODS, MAX_FLOOD_RATE, makePlan } from '#service/gate/drill/plan.js';
import { streamsFor } from '#service/gate/drill/rehearsal.js';
import { judge, sum } from '#service/gate/drill/report.js';
import { Survey } from '#service/gate/drill/survey.js';
import { wrap } from '#service/gate/drill/wrap.js';

const PLAN = makePlan({ upstream: new URL('http://127.0.0.1:9') });

/** Measures a model of a site whose pages take 100 ms. */
async function measure({ workers, busy = 0.1, refusesOver = Infinity }) {
  const run = async (_task, { atOnce }) => ({
    served: 10 * Math.min(atOnce, workers, refusesOver),
    failed: Math.max(0, atOnce - refusesOver),
    trouble: atOnce > refusesOver ? 429 : undefined,
    ms: 1000,
    efforts: [{ busy }, { busy }],
  });
  const page = { asked: '/search?q=a', path: '/search?q=a', ms: 100, bytes: 1000 };
  return { ...page, capacity: await new Survey(PLAN, {}, { run }).capacity(page) };
}

function reportOf(pages, floods = []) {
  const about = { site: 'the site', mode: 'auto', machine: { load: 0, cores: 2 }, faults: [] };
  return { ...about, verdict: judge(floods), pages, floods };
}

function floodWith(troubles, cautions) {
  const notServed = troubles.map((trouble) => ({ path: '/', trouble, afterMs: 10_000 }));
  const holder = { tried: 5, served: 5 - troubles.length, notServed };
  return { kind: 'pages', engagedAfterMs: 1000, requests: {}, visitors: { holder }, ...cautions };
}

test.each([
  [{ workers: 6 }, 'serves about 60 a second, working on 6 at once'],
  [
    { workers: 6, busy: 0.5 },
    'at least 60 a second. The drill was the limit, not the site: it ran',
  ],
  [{ workers: 500 }, 'at least 640 a second. The drill was the limit, not the site: it stopped'],
  [
    { workers: 50, refusesOver: 5 },
    'up to 50 a second, but with 8 at once, a request got status 429',
  ],
  [{ workers: 50, refusesOver: 0 }, 'Not measured'],
])('of a site like %j it says: %s', async (site, words) => {
  expect(describeReport(reportOf([await measure(site)])).join('\n')).toContain(words);
});

test.each([
  [[], { wasDrillOverloaded: true }, 'held'],
  [['no-answer'], {}, 'not-held'],
  [['no-answer'], { wasDrillOverloaded: true }, 'unsure'],
  [[500], { wasDrillOverloaded: true }, 'not-held'],
  [['working'], { wasSolverStarved: true }, 'unsure'],
  [['working', 'in-line'], { wasSolverStarved: true }, 'not-held'],
])('the misses %j with %j are judged %s', (troubles, cautions, verdict) => {
  expect(judge([floodWith(troubles, cautions)])).toBe(verdict);
});

test('a rule is advised for a costly page, but not where the drill was the limit', async () => {
  const page = await measure({ workers: 0.5 });
  const advice = (changes) =>
    adviceFor(reportOf([{ ...page, ...changes }], [floodWith([])])).join();
  expect(advice({})).toContain('path = "/search" and token = "required"');
  expect(advice({ token: 'required' })).not.toContain('[[rule]]');
  expect(advice({ token: 'exempt' })).toContain('Narrow that rule');
  expect(advice({ capacity: { ...page.capacity, limit: 'drill' } })).toBe('');
});

test("siege mode is advised where the site's own limiter kept the gate from engaging", async () => {
  const page = await measure({ workers: 6 });
  const advice = (changes) => adviceFor(reportOf([page], [floodWith([503], changes)])).join();
  expect(advice({ engagedAfterMs: undefined })).toContain('--mode siege');
  expect(advice({})).not.toContain('--mode siege');
});

test.each(FLOODS)('the flood "%s" keeps its bounds, whatever the site can bear', (kind) => {
  for (const perSecond of [0, 0.1, 30, 1e6]) {
    for (const length of [1, 5]) {
      const pages = Array(length).fill({ bytes: 1, capacity: { perSecond, limit: 'site' } });
      const streams = streamsFor(kind, pages, 100);
      expect(sum(streams.map((it) => it.perSecond))).toBeLessThanOrEqual(MAX_FLOOD_RATE);
      expect(sum(streams.map((it) => it.circuits))).toBeLessThanOrEqual(100);
    }
  }
});

test('a thread that stands still is noticed', () => {
  const stop = watchEffort();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
  expect(stop().pauseMs).toBeGreaterThan(70);
});

test.each([
  ['  - one two three', ['  - one two', '    three']],
  ['  Key \tone two three', ['  Key one two', '      three']],
  ['a-word-that-is-too-long b', ['a-word-that-is-too-long', 'b']],
])('%j is wrapped as %j', (line, lines) => {
  expect(wrap(line, 13)).toEqual(lines);
});
