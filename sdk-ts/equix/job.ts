/** What runs inside a worker. */

import { initSync, Prover, Runtime } from '../../wasm-core/pkg/solver/solver.js';
import { solveAtBestSpeed } from './runtimes.js';

export interface Job {
  module: WebAssembly.Module;
  /** The fastest, unless a benchmark asks for another. */
  runtime?: Runtime | undefined;
  prefix: Uint8Array;
  firstNonce: Uint8Array;
  effort: number;
}

/** Reports each nonce's proofs, end to end; usually none. It runs until the worker is ended. */
export function runJob(job: Job, report: (proofs: Uint8Array) => void): never {
  const { module, runtime, prefix, firstNonce, effort } = job;
  initSync({ module });
  const prover = new Prover(runtime ?? Runtime.Wide, prefix, firstNonce, effort);
  const step = (): void => report(prover.step());
  if (runtime === undefined) solveAtBestSpeed(prover, step);
  for (;;) step();
}
