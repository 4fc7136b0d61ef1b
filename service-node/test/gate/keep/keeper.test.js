/** When `keep.js` asks, works and waits, in simulated time. */

import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { BackgroundWork } from '#service/gate/pages/keep-script/background-work.js';
import { Keeper } from '#service/gate/pages/keep-script/keeper.js';

const CALM = { state: 'calm', pay: 0, requests: 0, idle: 0 };
const NONE = { state: 'none', pay: 1, requests: 0, idle: 600 };
const FULL = { state: 'work', pay: 0, requests: 300, idle: 600 };
const [MINUTE, HOUR] = [60, 3600];

beforeEach(() => {
  vi.useFakeTimers();
  vi.spyOn(Math, 'random').mockReturnValue(0.5);
});
afterEach(() => vi.useRealTimers().restoreAllMocks());

const pass = (seconds) => vi.advanceTimersByTimeAsync(seconds * 1000);
const untilStopped = (signal) =>
  new Promise((resolve) => signal.addEventListener('abort', resolve));

/** Its work and its wait go on until they are stopped, unless `options` say otherwise. */
function openPage(status, options) {
  const page = {
    status,
    hidden: false,
    asked: 0,
    workedMs: 0,
    rounds: 0,
    waits: 0,
    active: new Set(),
  };
  Object.assign(page, { fill: untilStopped, wait: untilStopped }, options);
  const work = new BackgroundWork(async (signal) => {
    const startedAt = performance.now();
    page.rounds++;
    page.active.add('work');
    const outcome = await page.fill(signal);
    page.active.delete('work');
    page.workedMs += performance.now() - startedAt;
    return outcome;
  });
  page.keeper = new Keeper({
    ask: async () => ++page.asked && page.status,
    isHidden: () => page.hidden,
    mayWork: work.isReady,
    work: work.run,
    async wait(signal) {
      page.waits++;
      page.active.add('wait');
      await page.wait(signal);
      page.active.delete('wait');
    },
  });
  page.hide = (hidden = true) => Object.assign(page, { hidden }).keeper.noteFocus();
  page.keeper.start();
  return page;
}

test.each([
  ['is only read', () => {}, 10],
  ['is typed in', (keeper) => keeper.noteInput(), 40],
  ['has slow requests', (keeper) => keeper.noteRequest(5000, false), 40],
  ['is refused by its own site', (keeper) => keeper.noteRequest(10, true), 16],
])('a calm page that %s asks rarely and does nothing else', async (_what, happen, most) => {
  const page = openPage(CALM);
  for (let second = 0; second < 10 * MINUTE; second++) {
    happen(page.keeper);
    await pass(1);
  }
  expect(page.asked).toBeGreaterThanOrEqual(10);
  expect(page.asked).toBeLessThanOrEqual(most + 1);
  expect([page.rounds, page.waits]).toEqual([0, 0]);
});

test.each([
  ['input', (keeper) => keeper.noteInput()],
  ['the focus', (keeper) => keeper.noteFocus()],
  ['a slow request', (keeper) => keeper.noteRequest(5000, false)],
  ['a refusal', (keeper) => keeper.noteRequest(10, true)],
])('%s has it notice a siege at once', async (_what, happen) => {
  const page = openPage(CALM);
  await pass(20);
  page.status = NONE;
  happen(page.keeper);
  await pass(0);
  expect([...page.active]).toEqual(['work']);
});

test('it asks within the life of a pass, and sooner when the page uses the pass up', async () => {
  const brief = openPage({ ...FULL, idle: 6 });
  const busy = openPage(FULL);
  await pass(5);
  expect([brief.asked, busy.asked]).toEqual([3, 1]);
  for (let request = 0; request < 100; request++) busy.keeper.noteRequest(10, false);
  await pass(0);
  expect(busy.asked).toBe(2);
});

test('a price that is out of reach takes a fifth of a core at most, and it waits in line', async () => {
  const page = openPage(NONE);
  await pass(HOUR);
  expect(page.rounds).toBeGreaterThan(1);
  expect(page.workedMs / 1000).toBeLessThanOrEqual(MINUTE + HOUR / 5);
  expect([page.waits, page.active.has('wait')]).toEqual([1, true]);
});

test('a page that drains its pass as fast as it is filled gets no more', async () => {
  const fill = () => new Promise((resolve) => setTimeout(resolve, 10_000, 'done'));
  const page = openPage({ ...FULL, pay: 1 }, { fill });
  await pass(HOUR);
  expect(page.workedMs / 1000).toBeGreaterThan(HOUR / 6);
  expect(page.workedMs / 1000).toBeLessThanOrEqual(MINUTE + HOUR / 5);
});

test('work stops when the page is hidden, and when the gate lets go', async () => {
  const page = openPage(NONE);
  await pass(2);
  page.hide();
  await pass(HOUR);
  expect([page.rounds, page.workedMs]).toEqual([1, 1000]);
  page.hide(false);
  await pass(1);
  expect([...page.active]).toEqual(['work']);
  page.status = CALM;
  await pass(20);
  expect([...page.active]).toEqual([]);
});

test('an abandoned page falls silent, and wakes when it is used', async () => {
  const pages = [openPage(NONE, { hidden: true }), openPage(FULL), openPage(FULL)];
  const [neverSeen, hidden, visible] = pages;
  const askedIn = async (seconds) => {
    for (const page of pages) page.asked = 0;
    await pass(seconds);
    return pages.map(({ asked }) => asked > 0);
  };
  await pass(2);
  hidden.hide();
  expect(await askedIn(11 * MINUTE)).toEqual([false, true, true]);
  expect(await askedIn(HOUR)).toEqual([false, false, true]);
  expect(await askedIn(HOUR)).toEqual([false, false, false]);
  neverSeen.hide(false);
  visible.keeper.noteInput();
  expect(await askedIn(1)).toEqual([true, false, true]);
});

test('a browser that cannot solve tries once, and one that keeps no cookie waits ever less', async () => {
  const page = openPage(NONE, { fill: async () => 'unable', wait: async () => {} });
  await pass(HOUR);
  expect(page.rounds).toBe(1);
  expect(page.waits).toBeGreaterThan(1);
  expect(page.waits).toBeLessThan(15);
});

test('a pass from the line is traded for work only while that is cheap', async () => {
  const pages = [1, 50].map((pay) => openPage({ ...FULL, state: 'waited', pay }));
  await pass(2);
  expect(pages.map(({ active }) => [...active])).toEqual([['work'], []]);
});

test('a gate that does not answer is asked ever less often', async () => {
  const page = openPage(undefined);
  await pass(10 * MINUTE);
  expect(page.asked).toBe(13);
});
