/** What runs inside a worker. */

import { initSync, Prover, type Runtime } from '../../wasm-core/pkg/equix/equix.js';

export interface Job {
  module: WebAssembly.Module;
  runtime: Runtime;
  prefix: Uint8Array;
  firstNonce: Uint8Array;
  effort: number;
}

/** Reports each nonce's proofs, end to end; usually none. It runs until the worker is ended. */
export function runJob(job: Job, report: (proofs: Uint8Array) => void): never {
  initSync({ module: job.module });
  const prover = new Prover(job.runtime, job.prefix, job.firstNonce, job.effort);
  for (;;) report(prover.step());
}
