/** Finds proofs on worker threads, each counting up from a random nonce of its own. */

import { platform } from '#platform';
import { untilAborted } from '../common/async.js';
import { messageOf, PosternError } from '../errors.js';
import { randomBytes, split } from '../wire/bytes.js';
import { PROOF_BYTES, type Task } from '../wire/work.js';
import { compileEquix } from './module.js';

export interface Progress {
  /** The share of the work that is done, from 0 to 1. */
  fraction: number;
  /** An estimate from the speed so far; undefined until that is known. */
  secondsLeft: number | undefined;
}

export interface WorkOptions {
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
}

export interface ProveOptions extends WorkOptions {
  /** Fails with `too-expensive` at this time, or as soon as it is plainly out of reach. */
  maxSeconds: number;
  workers?: number | undefined;
}

const MAX_WORKERS = 4;
const NONCE_BYTES = 16;
const SOLUTIONS_PER_NONCE = 2;
/** Less work than this is done before a further worker has started. */
const EFFORT_PER_WORKER = 16;
/** The first solves run unoptimised code, so they say little about the speed. */
const SECONDS_TO_MEASURE = 0.5;
/** An early estimate is rough, so it has to be this far over the limit. */
const HOPELESS_FACTOR = 4;
const SECONDS_BETWEEN_REPORTS = 0.2;
/** A worker that is silent for so long is still waiting for its script, on a dead circuit. */
const START_MS = 30_000;
/** A timer set for longer fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export async function prove(task: Task, options: ProveOptions): Promise<Uint8Array[]> {
  if (task.proofs === 0) return [];
  const { signal, maxSeconds } = options;
  const job = { ...task, module: await compileEquix() };
  signal?.throwIfAborted();

  const workers: (() => void)[] = [];
  const stopWorkers = (): void => {
    for (const stop of workers.splice(0)) stop();
  };
  const cleanUps = [stopWorkers];
  const proofs: Uint8Array[] = [];
  const estimate = estimator(task);
  let [settled, reportedAt] = [false, -Infinity];

  const solving = new Promise<Uint8Array[]>((resolve, reject) => {
    const onReport = (report: Uint8Array): void => {
      if (settled) return;
      proofs.push(...split(report, PROOF_BYTES).slice(0, task.proofs - proofs.length));
      const { elapsed, ...progress } = estimate(proofs.length);
      const isHopeless = elapsed + (progress.secondsLeft ?? 0) > HOPELESS_FACTOR * maxSeconds;
      try {
        if (isHopeless || report.length > 0 || elapsed - reportedAt >= SECONDS_BETWEEN_REPORTS) {
          reportedAt = elapsed;
          options.onProgress?.(progress);
        }
      } catch (error) {
        reject(error);
      }
      if (proofs.length === task.proofs) resolve(proofs);
      else if (isHopeless) reject(tooExpensive(maxSeconds));
      settled = proofs.length === task.proofs;
    };
    const onError = (cause: unknown): void => {
      const message = `the solver's worker failed: ${messageOf(cause)}`;
      reject(new PosternError('cannot-solve', message, { cause }));
    };
    const delay = Math.min(maxSeconds * 1000, MAX_TIMER_MS);
    const deadline = setTimeout(() => reject(tooExpensive(maxSeconds)), delay);
    const startWorkers = (): void => {
      stopWorkers();
      try {
        for (let left = options.workers ?? workersFor(task); left > 0; left--) {
          const firstNonce = randomBytes(NONCE_BYTES);
          workers.push(platform.startWorker({ ...job, firstNonce }, { onReport, onError }));
        }
      } catch (error) {
        onError(error);
      }
    };
    const restart = setInterval(() => reportedAt === -Infinity && startWorkers(), START_MS);
    cleanUps.push(
      () => clearTimeout(deadline),
      () => clearInterval(restart),
    );
    startWorkers();
  });
  return untilAborted(solving, signal).finally(() => {
    settled = true;
    for (const cleanUp of cleanUps) cleanUp();
  });
}

function workersFor({ proofs, effort }: Task): number {
  return Math.min(MAX_WORKERS, platform.cores(), Math.ceil((proofs * effort) / EFFORT_PER_WORKER));
}

/** Call it once for each nonce solved. The clock starts at the first, after the workers' start. */
function estimator(task: Task): (found: number) => Progress & { elapsed: number } {
  let started: number | undefined;
  let nonces = -1;
  return (found) => {
    started ??= performance.now();
    nonces += 1;
    const elapsed = (performance.now() - started) / 1000;
    const noncesLeft = ((task.proofs - found) * task.effort) / SOLUTIONS_PER_NONCE;
    const secondsLeft = elapsed < SECONDS_TO_MEASURE ? undefined : (noncesLeft * elapsed) / nonces;
    return { elapsed, fraction: found / task.proofs, secondsLeft };
  };
}

export function tooExpensive(maxSeconds: number): PosternError {
  const message = `the site asks for more work than this computer can do in ${maxSeconds} seconds`;
  return new PosternError('too-expensive', message);
}
