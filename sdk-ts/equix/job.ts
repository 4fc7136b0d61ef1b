/** What runs inside a worker. */

import { initSync, Prover, type Runtime } from '../../wasm-core/pkg/equix/equix.js';

export interface Job {
  module: WebAssembly.Module;
  runtime: Runtime;
  prefix: Uint8Array;
  firstNonce: Uint8Array;
  effort: number;
}

/** Sent after every nonce: the proofs that it gave, end to end. Usually empty. */
export type JobReport = Uint8Array;

/** Never returns: the owner ends the worker once it has enough. */
export function runJob(job: Job, report: (proofs: JobReport) => void): never {
  initSync({ module: job.module });
  const prover = new Prover(job.runtime, job.prefix, job.firstNonce, job.effort);
  for (;;) report(prover.step());
}
