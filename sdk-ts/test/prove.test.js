import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { prove } from '#sdk/equix/prove.js';
import { platform } from '#sdk/platform/node.js';
import { failure, hex, runScript, seeded } from './support/fixtures.js';
import { isProof } from './support/protocol.js';

const prefix = seeded('prefix', 80);
const ENDLESS = { prefix, proofs: 16, effort: 4_000_000_000 };
const EASY = { prefix, proofs: 2, effort: 1 };

afterEach(() => vi.restoreAllMocks());

test.each([
  { proofs: 1, effort: 1, workers: undefined },
  { proofs: 16, effort: 1, workers: 1 },
  { proofs: 16, effort: 5, workers: 3 },
])('finds $proofs distinct proofs of effort $effort, workers: $workers', async (row) => {
  const { workers, ...task } = row;
  const reports = [];
  const onProgress = (progress) => reports.push(progress);
  const proofs = await prove({ prefix, ...task }, { maxSeconds: 280, workers, onProgress });

  expect(proofs).toHaveLength(task.proofs);
  expect(new Set(proofs.map(hex)).size).toBe(task.proofs);
  for (const proof of proofs) expect(await isProof(prefix, task.effort, proof)).toBe(true);

  const fractions = reports.map(({ fraction }) => fraction);
  expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
  expect(fractions[0]).toBeGreaterThanOrEqual(0);
  expect(fractions.indexOf(1)).toBe(fractions.length - 1);
  for (const { secondsLeft = 0 } of reports) expect(secondsLeft).toBeGreaterThanOrEqual(0);
});

test('starts no worker for no work, or once cancelled', async () => {
  const start = vi.spyOn(platform, 'startWorker');
  expect(await prove({ prefix, proofs: 0, effort: 0 }, { maxSeconds: 280 })).toEqual([]);
  const signal = AbortSignal.abort(new Error('no thanks'));
  await expect(prove(EASY, { maxSeconds: 280, signal })).rejects.toBe(signal.reason);
  expect(start).not.toHaveBeenCalled();
});

test('uses at most four workers, each with its own nonce, and ends them all', async () => {
  const [controller, stop] = [new AbortController(), vi.fn()];
  vi.spyOn(platform, 'cores').mockReturnValue(64);
  const start = vi.spyOn(platform, 'startWorker').mockImplementation(() => {
    controller.abort();
    return stop;
  });
  const outcome = prove(ENDLESS, { maxSeconds: 280, signal: controller.signal });
  await expect(outcome).rejects.toMatchObject({ name: 'AbortError' });
  expect(new Set(start.mock.calls.map(([job]) => hex(job.firstNonce))).size).toBe(4);
  expect(stop).toHaveBeenCalledTimes(4);
});

test('gives up at the deadline, even if no worker ever reports', async () => {
  vi.spyOn(platform, 'startWorker').mockReturnValue(() => {});
  await expect(prove(EASY, { maxSeconds: 0.01 })).rejects.toEqual(failure('too-expensive'));
});

test('replaces workers whose script never comes', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => vi.useRealTimers());
  const stop = vi.fn();
  const start = vi.spyOn(platform, 'startWorker').mockReturnValueOnce(stop);
  const proofs = prove(EASY, { maxSeconds: 280, workers: 1 });
  await vi.waitUntil(() => start.mock.calls.length > 0);
  vi.advanceTimersByTime(30_000);
  expect(await proofs).toHaveLength(2);
  expect(stop).toHaveBeenCalledOnce();
});

test('takes a deadline too far away for a timer as no deadline', async () => {
  expect(await prove(EASY, { maxSeconds: Infinity })).toHaveLength(2);
});

test('a worker that fails gives cannot-solve', async () => {
  const outcome = prove({ ...EASY, prefix: prefix.subarray(1) }, { maxSeconds: 280 });
  await expect(outcome).rejects.toEqual(failure('cannot-solve', 'a prefix is 80 bytes'));
});

// A worker or a timer left behind would keep the process alive until `runScript` gives up.
test.each([
  ['success', 1, '', 'proofs: 16'],
  ['a cancel', ENDLESS.effort, 'controller.abort()', 'AbortError'],
  ['a callback that throws', ENDLESS.effort, 'throw new RangeError()', 'RangeError'],
  ['an absurd price', ENDLESS.effort, '', 'too-expensive'],
])('under node --input-type=module, the process exits after %s', async (_, effort, act, output) => {
  const script = `
    import { prove } from '#sdk/equix/prove.js';
    const controller = new AbortController();
    const task = { prefix: new Uint8Array(80), proofs: 16, effort: ${effort} };
    const options = { maxSeconds: 280, signal: controller.signal, onProgress() { ${act} } };
    await prove(task, options).then(
      (proofs) => console.log('proofs:', proofs.length),
      (error) => console.log(error.name === 'PosternError' ? error.code : error.name),
    );`;
  expect(await runScript(script)).toBe(output);
});
