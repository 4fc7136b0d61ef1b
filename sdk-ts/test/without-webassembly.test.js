import { solve, verify } from 'postern/equix';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { loadArithmetic } from '#sdk/tokens/arithmetic.js';
import { blind } from '#sdk/tokens/noble-arithmetic.js';
import { failure, setUp, textOf } from './support/fixtures.js';
import { startGate } from './support/gate.js';
import { makeKey } from './support/protocol.js';

// Node's own fetch parses HTTP in WebAssembly, so it must have started before that is taken away.
beforeAll(async () => {
  const gate = await startGate();
  await textOf(fetch(gate.origin));
  gate.close();
});

afterAll(() => vi.unstubAllGlobals());

function Module() {
  throw new EvalError('blocked by the content security policy');
}

describe.each([
  ['absent', undefined],
  ['forbidden', { Module }],
])('where WebAssembly is %s', (_, standIn) => {
  beforeAll(() => void vi.stubGlobal('WebAssembly', standIn));

  test('tokens that cost no work are earned in JavaScript, and spent', async () => {
    const { gate, postern } = await setUp();
    expect(await postern.stock(4)).toBe(4);
    expect(await textOf(postern.fetch('/'))).toBe('welcome');
    expect(gate.batches).toEqual([4]);
    expect(await loadArithmetic()).toBe(blind);
  });

  test('a response made under another key is still refused', async () => {
    const { gate, postern } = await setUp({ signingKey: makeKey() });
    await expect(postern.fetch('/')).rejects.toEqual(failure('bad-proof'));
    expect(gate.tokensShown()).toEqual([]);
  });

  test('whatever needs the puzzle says that it cannot be solved', async () => {
    const { gate, postern } = await setUp({ price: 1 });
    const bytes = new Uint8Array(16);
    const cannot = failure('cannot-solve', 'WebAssembly is not available');
    await expect(postern.fetch('/')).rejects.toEqual(cannot);
    await expect(solve(bytes)).rejects.toEqual(cannot);
    await expect(verify(bytes, bytes)).rejects.toEqual(cannot);
    expect(gate.requestsTo('issue')).toEqual([]);
  });
});
