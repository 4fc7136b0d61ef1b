/** What runs inside a worker. */

import { initSync, Prover, Runtime } from '../../wasm-core/pkg/solver/solver.js';

export interface Job {
  module: WebAssembly.Module;
  /** Compiled, unless a benchmark asks for the interpreter. */
  runtime?: Runtime;
  prefix: Uint8Array;
  firstNonce: Uint8Array;
  effort: number;
}

/** Reports each nonce's proofs, end to end; usually none. It runs until the worker is ended. */
export function runJob(job: Job, report: (proofs: Uint8Array) => void): never {
  const { module, runtime = Runtime.Compiled, prefix, firstNonce, effort } = job;
  initSync({ module });
  const prover = new Prover(runtime, prefix, firstNonce, effort);
  for (;;) report(prover.step());
}
