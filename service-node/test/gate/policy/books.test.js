/** Whatever happens to requests, and in whatever order, the policy's counts come back to zero. */

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CLASSES, LANES } from '#service/gate/policy/classes.js';
import { Flow } from '#service/gate/policy/flow.js';
import { holder, newPolicy } from './fixtures.js';

const oneOf = fc.constantFrom;
const step = (name, weight, fields) => ({
  weight,
  arbitrary: fc.record({ name: fc.constant(name), ...fields }),
});
const which = { index: fc.nat(1000) };

const STEP = fc.oneof(
  step('enter', 6, {
    copies: oneOf(1, 1, 3, 20),
    target: oneOf('/', '/page', '/poll?id=1', '/files/1.png'),
    kind: oneOf('page', 'client', 'file', 'fetch', 'other'),
    hasBody: fc.boolean(),
    hasToken: oneOf(false, false, true),
    rule: oneOf({}, {}, { token: 'exempt' }, { token: 'required' }, { cost: 100 }),
    circuit: fc.nat(3),
    // Beyond the passes that there are, it has none.
    pass: fc.nat(7),
  }),
  step('answer', 2, which),
  step('finishUpload', 3, which),
  step('abandon', 1, which),
  step('release', 3, { ...which, isSiteDone: fc.boolean() }),
  step('tick', 4, {
    ms: oneOf(50, 200, 1500, 6000),
    outcome: oneOf('answered', 'answered', 'stalled', 'shed', 'down'),
  }),
  step('bid', 1, { perMs: oneOf(0, 0.0005, 0.01) }),
  step('mode', 1, { mode: oneOf('auto', 'siege') }),
);

const SETUP = fc.record({
  maxInFlight: oneOf(undefined, undefined, 1, 4),
  passConcurrency: oneOf(1, 16),
  mostOpen: oneOf(5, 4096),
});

/** Runs the steps, ends what is left, and lets the orphans lapse. */
function play({ mostOpen, ...settings }, steps) {
  const { policy, lanes, enter, elapse } = newPolicy(settings);
  lanes.site.books.open.capacity = mostOpen;
  const circuits = Array.from({ length: 4 }, () => new Flow());
  const passes = [holder('member'), holder('work', 20), holder('work', 0.01), holder('waited')];
  const [requests, atSite, uploads] = [[], [], []];
  const pick = (list, index) => list[index % list.length];

  const actions = {
    enter({ copies, target, circuit, pass, ...demand }) {
      for (let copy = 0; copy < copies; copy++) {
        const request = { verdicts: [], sends: 0 };
        requests.push(request);
        request.job = enter(target, {
          ...demand,
          circuit: circuits[circuit],
          pass: passes[pass],
          start(job) {
            request.verdicts.push('start');
            atSite.push(job);
            if (demand.hasBody) uploads.push(request);
          },
          turnAway: (reason) => request.verdicts.push(reason),
        });
      }
    },
    answer: ({ index }) => pick(atSite, index)?.answered(200, true),
    finishUpload({ index }) {
      const [request] = uploads.splice(index % uploads.length, 1);
      request?.job.finishUpload(() => request.sends++);
    },
    abandon: ({ index }) => Object.assign(pick(atSite, index) ?? {}, { isAbandoned: true }),
    release: ({ index, isSiteDone }) => pick(requests, index)?.job?.release(isSiteDone),
    tick: ({ ms, outcome }) => elapse(ms, outcome),
    bid: ({ perMs }) => Object.assign(policy.tariff.rates.work.quick, { perMs }),
    mode: ({ mode }) => Object.assign(policy, { mode }),
  };
  for (const { name, ...fields } of steps) actions[name](fields);
  const wasStrained = lanes.site.limits.isStrained;
  for (const { job } of requests) job?.release();
  for (let seconds = 0; seconds < 160 && lanes.site.books.counted.size > 0; seconds++) elapse(1000);
  return { lanes, requests, wasStrained, flows: [...circuits, ...passes.map(({ flow }) => flow)] };
}

test('every count returns to zero, and no request is decided twice', () => {
  const met = new Set();
  const property = fc.property(SETUP, fc.array(STEP, { size: 'medium' }), (setup, steps) => {
    const { lanes, requests, flows, wasStrained } = play(setup, steps);
    const { books } = lanes.site;
    const jobs = requests.flatMap(({ job }) => job ?? []);
    expect(requests.filter(({ verdicts, sends }) => verdicts.length > 1 || sends > 1)).toEqual([]);
    expect(jobs.map(({ state }) => state).filter((state) => state !== 'done')).toEqual([]);

    expect([books.open.size, books.counted.size, books.unconfirmed.size]).toEqual([0, 0, 0]);
    expect([books.long, books.working, books.pooled]).toEqual([0, 0, { whole: 0, all: 0 }]);
    for (const it of CLASSES) expect(books.byClass[it]).toEqual({ open: 0, counted: 0, long: 0 });
    for (const { unconfirmed, counted, long, working, waiting } of flows) {
      expect([unconfirmed.length, counted, long, working, waiting]).toEqual([0, 0, 0, 0, 0]);
    }
    for (const { unconfirmed, whole, halfSent, overdue } of new Set(
      jobs.map(({ route }) => route),
    )) {
      expect(unconfirmed).toEqual({ whole: 0, all: 0 });
      expect([whole.confirmed, halfSent.confirmed, overdue]).toEqual([0, 0, 0]);
    }
    expect([lanes.queues.size, ...LANES.map((it) => lanes.waitingIn(it))]).toEqual([0, 0, 0, 0]);

    for (const { verdicts } of requests) met.add(verdicts[0]);
    if (wasStrained) met.add('strained');
    if (lanes.takenBack > 0) met.add('taken back');
  });
  fc.assert(property, { seed: 15, numRuns: 300 });
  // Otherwise the steps could drift into trying only the easy paths.
  const hard = ['start', 'token-needed', 'pass-used-up', 'site-busy', 'strained', 'taken back'];
  expect([...met]).toEqual(expect.arrayContaining(hard));
});
