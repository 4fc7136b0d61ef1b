import { expect, test } from 'vitest';
import { afterFailure, afterSuccess, isStopped } from '#extension/background/failures.js';
import { WorkBudget } from '#extension/background/work-budget.js';

const MINUTE = 60_000;

test('work counts against its site for an hour, and against all sites together', () => {
  let now = 0;
  const budget = new WorkBudget([], () => now);
  budget.charge('a', 25);
  budget.charge('a', 25);
  expect([budget.secondsLeft('a', 60), budget.secondsLeft('b', 60)]).toEqual([10, 60]);

  budget.charge('b', 60);
  budget.charge('c', 60);
  now = 60 * MINUTE;
  expect(new WorkBudget(budget.charges, () => now).secondsLeft('d', 60)).toBe(10);

  now += MINUTE;
  expect(budget.secondsLeft('a', 60)).toBe(60);
  expect(budget.charges).toEqual([]);
});

test('bad luck stops a site at the second failure, for ten minutes', () => {
  const once = afterFailure(undefined, { code: 'network' }, 0);
  const twice = afterFailure(once, { code: 'token-refused' }, MINUTE);
  expect([isStopped(once, 0), isStopped(twice, MINUTE), isStopped(twice, 11 * MINUTE)]).toEqual([
    false,
    true,
    false,
  ]);
  expect(isStopped(afterFailure(once, { code: 'network' }, 10 * MINUTE), 10 * MINUTE)).toBe(false);
  expect(afterSuccess(twice)).toBeUndefined();
});

test.each(['foreign-challenge', 'bad-proof', 'too-many-keys', 'spend-limit'])(
  '%s stops a site at once, and nothing that the site does lifts it',
  (code) => {
    const trouble = afterFailure(undefined, { code }, 0);
    const later = afterSuccess(afterFailure(trouble, { code: 'network' }, MINUTE));
    expect(later.last.code).toBe(code);
    expect(isStopped(later, 10_000 * MINUTE)).toBe(true);
  },
);

test("a site cannot undo the visitor's Cancel by serving a page", () => {
  const trouble = afterFailure(undefined, { code: 'cancelled' }, 0);
  expect(isStopped(afterSuccess(trouble), MINUTE)).toBe(true);
});
