/** What the log and the status say of a flood. */

import { expect, test } from 'vitest';
import { formatDuration } from '#service/gate/monitor/words.js';
import { ask, until } from '../../support/http.js';
import { greet, startSite } from '../../support/site.js';
import { mintTokens, spend } from '../../support/tokens.js';
import { askWaitingRoom } from '../../support/waiting.js';
import { startWatchedGate } from './watched-gate.js';

test('a flood that engages the gate is summed up as it lets go, with nothing of its visitors', async () => {
  const held = [];
  const site = await startSite((...exchange) => held.push(exchange));
  const gate = await startWatchedGate({ site, mode: 'auto', maxInFlight: 1, price: 7 });
  await gate.seconds(3);
  const flood = gate.browse(41, '/private-path');
  await until(() => gate.lanes.waitingIn('unverified') === 40 && held.length === 1);
  await gate.seconds(2);
  const { verdict, flood: soFar } = gate.read();
  expect(verdict).toMatchObject({ state: 'engaged', headline: 'Engaged' });
  expect(verdict.text).toMatch(/^Since 2027-01-15 08:00:0[45] UTC, because requests were waiting/);
  expect(soFar).toMatchObject({ cause: 'queue-slow', peakRate: 41 });

  greet(...held[0]);
  await flood;
  await gate.seconds(40);
  expect(gate.log).toEqual([
    'requests were waiting too long for the site: engaging',
    'the load has passed: letting go. The flood lasted 2 s from 2027-01-15 08:00:03 UTC: requests were waiting too long for the site; peak 41 requests a second; served 0 member, 0 work, 1 unverified; refused 40 (40 token-needed); top price 7 for a token, and 1 token for a page',
  ]);
  expect(gate.read()).toMatchObject({
    verdict: { state: 'calm' },
    flood: null,
    lastFlood: { seconds: 2, refusals: { 'token-needed': 40 } },
    floods: 1,
  });
});

test('in siege mode newcomers are no flood, and each flood has totals of its own', async () => {
  const gate = await startWatchedGate();
  const [token] = await mintTokens(gate);
  for (let second = 0; second < 8; second++) await gate.browse(5).then(() => gate.seconds(1));
  await gate.seconds(6);
  expect([gate.log, gate.read().verdict.headline]).toEqual([[], 'Siege mode']);

  await spend(gate, token);
  for (const count of [60, 90, 60]) await gate.browse(count).then(() => gate.seconds(1));
  expect(gate.read().verdict).toMatchObject({ state: 'siege', headline: 'Under siege' });
  await gate.seconds(31);
  await gate.browse(100);
  await gate.seconds(1);
  await gate.stop();
  const began = expect.stringMatching(/^a flood has begun, in siege mode/);
  expect(gate.log).toEqual([
    began,
    expect.stringMatching(
      /^the flood is over.* lasted 3 s from \S+ 08:00:14 .* peak 90 .* 1 work, .* refused 210 /,
    ),
    began,
    expect.stringMatching(/^the gate is stopping.* lasted 1 s .* 0 work, .* refused 100 /),
  ]);
});

test('a flood of introductions is named, and stays one flood through a change of mode', async () => {
  const gate = await startWatchedGate({ mode: 'auto', introAlarm: 10 });
  gate.policy.noteIntroductions(40);
  await gate.seconds(1);
  expect(gate.read().verdict.text).toContain('because tor reported a flood of introductions');
  gate.policy.mode = 'siege';
  await gate.seconds(5);
  expect(gate.read().verdict).toMatchObject({ state: 'siege', since: '2027-01-15T08:00:01Z' });
  await gate.seconds(30);
  expect(gate.log).toEqual([
    expect.stringMatching(/introductions: engaging$/),
    expect.stringMatching(/^the flood is over.* introductions; /),
  ]);
});

test('a flood that goes on is told of each hour', async () => {
  const gate = await startWatchedGate();
  await gate.browse(100);
  await gate.seconds(1);
  gate.time.now += 3_600_000;
  await gate.browse(100);
  await gate.seconds(2);
  expect(gate.log.slice(1)).toEqual([expect.stringMatching(/^a flood goes on.*refused 200/)]);
});

test('the wait follows the price and the line, and rates are counted in every mode', async () => {
  const gate = await startWatchedGate({ price: 2000, maxInFlight: 1 });
  expect(gate.read().newcomerWait).toEqual({ withScript: 14.3, withoutScript: 8 });
  const tickets = await Promise.all(Array.from({ length: 30 }, () => askWaitingRoom(gate)));
  expect(gate.read().line).toEqual({ waiting: 30, isLonger: false, admitted: 0 });
  await gate.seconds(9);
  const answers = await Promise.all(tickets.map(({ ticket }) => askWaitingRoom(gate, ticket)));
  const admitted = answers.filter(({ state }) => state === 'ready').length;
  expect([admitted > 0, admitted < 30]).toEqual([true, true]);
  expect(gate.read().line).toMatchObject({ waiting: 30 - admitted, admitted });
  expect(gate.read().newcomerWait.withoutScript).toBeGreaterThan(8);

  await gate.seconds(21);
  gate.policy.mode = 'open';
  for (let second = 0; second < 10; second++) {
    await Promise.all([ask(gate), ask(gate)]).then(() => gate.seconds(1));
  }
  expect(gate.read()).toMatchObject({
    verdict: { state: 'open' },
    newcomerWait: { withScript: 0, withoutScript: 0 },
    line: { waiting: 0 },
    rates: { requests: 2, served: 2, refused: 0, failed: 0 },
  });
});

test('a duration has its two largest units', () => {
  expect([0, 59.6, 125, 3605, 93_784].map(formatDuration)).toEqual([
    '0 s',
    '1 min',
    '2 min 5 s',
    '1 h',
    '1 d 2 h',
  ]);
});
