/** The order in which waiting requests go to the site. */

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Flow } from '#service/gate/policy/flow.js';
import { holder, newPolicy } from './fixtures.js';

test('a queue gives all that did not leave, each flow in order and in its turn', () => {
  const arrivals = fc.array(fc.record({ flow: fc.nat(4), leaves: fc.boolean() }), {
    size: 'medium',
  });
  const property = fc.property(arrivals, (items) => {
    const { enter, lanes } = newPolicy({ maxInFlight: 1 });
    const flows = Array.from({ length: 5 }, () => new Flow());
    const taken = [];
    let atSite = enter('/');
    const jobs = items.map((item) => {
      const start = (job) => {
        taken.push(item);
        atSite = job;
      };
      return enter('/', { circuit: flows[item.flow], start });
    });
    for (const [at, { leaves }] of items.entries()) if (leaves) jobs[at].release();
    const kept = items.filter(({ leaves }) => !leaves);
    for (const _ of kept) atSite.release();

    expect(lanes.queues.size).toBe(0);
    expect(taken[0]).toBe(kept[0]);
    const rounds = taken.map((item) => kept.filter((it) => it.flow === item.flow).indexOf(item));
    expect(rounds).toEqual(rounds.toSorted((a, b) => a - b));
    expect([taken.length, new Set(taken).size]).toEqual([kept.length, kept.length]);
  });
  fc.assert(property, { seed: 5 });
});

/** A pass with one slot. */
function narrowPass() {
  const it = newPolicy({ mode: 'siege', passConcurrency: 1 });
  const pass = holder('work');
  return { ...it, send: (target) => it.enter(target, { pass }) };
}

test("a pass's requests start in order, less those that left, and leaving twice frees one slot", () => {
  const { send, started } = narrowPass();
  const [a, b, c] = ['/a', '/b', '/c', '/d'].map(send);
  b.release();
  expect(started).toEqual(['/a']);
  a.release();
  a.release();
  expect(started).toEqual(['/a', '/c']);
  c.release();
  expect(started).toEqual(['/a', '/c', '/d']);
});

test('a stream that has given up its slot frees none when it ends', () => {
  const { send, started, elapse } = narrowPass();
  const [stream, page] = ['/stream', '/page', '/last'].map(send);
  stream.answered(200);
  elapse(500);
  stream.release();
  expect(started).toEqual(['/stream', '/page']);
  page.release();
  expect(started).toEqual(['/stream', '/page', '/last']);
});
