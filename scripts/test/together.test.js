import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Failure, Interrupted } from '../lib/script.js';
import { together } from '../lib/together.js';

test('jobs give their results in order', async () => {
  expect(await together([nextTurn('slow'), Promise.resolve('quick')])).toEqual(['slow', 'quick']);
});

test('a failure is thrown only once the other jobs have ended', async () => {
  let ended = false;
  const other = nextTurn().then(() => (ended = true));
  await expect(together([Promise.reject(new Failure('no')), other])).rejects.toThrow('no');
  expect(ended).toBe(true);
});

test('Ctrl-C outranks an earlier failure', async () => {
  const errors = [new Failure('no'), new Interrupted('SIGINT')];
  await expect(together(errors.map((error) => Promise.reject(error)))).rejects.toBe(errors[1]);
});
