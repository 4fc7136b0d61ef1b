// What follows from other sites' links takes nothing from the visitor's own requests.

import { expect, test, vi } from 'vitest';
import { causeOf } from '#extension/background/cause.js';
import { KeyLookups } from '#extension/background/key-lookups.js';
import { Site } from '#extension/background/site.js';
import { SiteRegistry } from '#extension/background/site-registry.js';
import { NOT_NEEDED, SolverScheduler } from '#extension/background/solver-scheduler.js';
import { WorkBudget } from '#extension/background/work-budget.js';
import { DEFAULT_SETTINGS } from '#extension/settings.js';

const nothing = async () => ({});
vi.stubGlobal('browser', {
  permissions: { contains: async () => false },
  runtime: { getPlatformInfo() {} },
  storage: {
    local: { get: async () => ({ settings: { allSites: true } }) },
    session: { get: nothing, set: nothing, remove: nothing },
  },
});

const [A, B] = ['http://a.onion/', 'http://b.onion/'];
const [LINKED, REFUSED] = [{ isLinked: true }, { isLinked: true, state: 'page-refused' }];

test.each([
  ['a typed address', undefined, 'none', true, LINKED, 'visitor'],
  ['a link', B, 'cross-site', true, undefined, 'link'],
  ['a link from a sandbox', undefined, 'cross-site', true, undefined, 'link'],
  ['a link that comes back by way of another site', A, 'cross-site', true, {}, 'link'],
  ['a refresh of a typed page', A, 'same-origin', false, {}, 'visitor'],
  ['a refresh of a linked page', A, 'same-origin', false, LINKED, 'link'],
  ['a click on a linked page', A, 'same-origin', true, LINKED, 'visitor'],
  ['another try at a refused link', A, 'same-origin', true, REFUSED, 'link'],
])('who is behind %s', (_, originUrl, from, isClick, tab, by) => {
  const requestHeaders = [{ name: 'Sec-Fetch-Site', value: from }];
  if (isClick) requestHeaders.push({ name: 'Sec-Fetch-User', value: '?1' });
  expect(causeOf({ type: 'main_frame', url: A, originUrl, requestHeaders }, tab, false).by).toBe(
    by,
  );
});

const newSite = () => new Site('a.onion', {}, { save() {} });

test.each([
  ...['network', 'token-refused', 'pass-lost', 'too-expensive', 'busy', 'spend-limit'].map(
    (code) => [code, false],
  ),
  ...['bad-proof', 'too-many-keys', 'cancelled'].map((code) => [code, true]),
])('after %s on links, stopped is %s', (code, isStopped) => {
  const site = newSite();
  for (let times = 0; times < 3; times++) site.fail({ code }, true);
  expect(site.isStopped).toBe(isStopped);
  site.fail({ code: 'cancelled' });
  site.fail({ code }, true);
  expect(site.isStopped).toBe(true);
});

test('the limit on spending stops a site only if no link has just been using up its passes', () => {
  const stops = [true, false].map((isLinked) => {
    const site = newSite();
    site.notePage(isLinked);
    site.fail({ code: 'spend-limit' });
    return site.isStopped;
  });
  expect(stops).toEqual([false, true]);
});

test("links get what is left of the time caps, and leave the visitor's whole", () => {
  const budget = new WorkBudget();
  budget.charge('a', 20);
  budget.charge('a', 30, true);
  expect([budget.secondsLeft('a', 60), budget.secondsLeft('a', 60, true)]).toEqual([40, 10]);
  budget.charge('b', 130, true);
  expect([budget.secondsLeft('c', 60), budget.secondsLeft('c', 60, true)]).toEqual([60, 0]);
});

test("a link's work makes way for the visitor's, and not the other way round", async () => {
  const scheduler = new SolverScheduler(new WorkBudget(), () => 60, nothing);
  const run = ({ signal }) =>
    new Promise((_, reject) => (signal.onabort = () => reject(signal.reason)));
  const start = (site, isLinked) =>
    scheduler.run({ site, purpose: 'enter', isLinked, run }).catch((error) => error);
  const [first] = ['a', 'b', 'c'].map((site) => start(site, true));
  start('mine', false);
  expect((await start('d', true)).message).toBe('busy');
  const working = ['a', 'b', 'c', 'mine'].filter((site) => scheduler.workFor(site));
  expect(working).toEqual(['b', 'c', 'mine']);
  expect(await first).toBe(NOT_NEEDED);
  for (const site of working) scheduler.end(site, NOT_NEEDED);
});

test('links leave half of the lookups to the sites that the visitor opened', () => {
  const settings = { ...DEFAULT_SETTINGS, directories: [B] };
  const lookups = new KeyLookups(new WorkBudget(), () => settings, Array(30).fill(Date.now()));
  const count = (isLinked) => lookups.run('a.onion', false, AbortSignal.abort(), isLinked).length;
  expect([count(true), count(false)]).toEqual([0, 1]);
});

test('links to new addresses do not push out a site that the visitor opened', async () => {
  const sites = await SiteRegistry.load(nothing);
  (await sites.allowed('mine.onion')).notePage(false);
  for (let n = 0; n < 110; n++) (await sites.allowed(`${n}.onion`)).notePage(true);
  expect(['mine.onion', '0.onion'].map((name) => Boolean(sites.active(name)))).toEqual([
    true,
    false,
  ]);
});
