/** The Equi-X puzzle by itself, bit for bit as Tor has it. */

import { Verdict } from '../../wasm-core/pkg/equix/equix.js';
import type { Solver } from '../../wasm-core/pkg/solver/solver.js';
import { invalid } from '../errors.js';
import { split } from '../wire/bytes.js';
import { loadSolver } from './solver.js';
import { loadEquix } from './verifier.js';

export type VerifyResult = 'ok' | 'order' | 'challenge' | 'partial_sum' | 'final_sum';

const SOLUTION_BYTES = 16;
const RESULTS: Partial<Record<Verdict, VerifyResult>> = {
  [Verdict.Ok]: 'ok',
  [Verdict.Order]: 'order',
  [Verdict.Challenge]: 'challenge',
  [Verdict.PartialSum]: 'partial_sum',
};

let solver: Solver | undefined;

/**
 * Every solution of `challenge`, 16 bytes each: two on average, none for a challenge that HashX
 * rejects. It holds the calling thread for some tens of milliseconds at most.
 */
export async function solve(challenge: Uint8Array): Promise<Uint8Array[]> {
  requireBytes(challenge, 'challenge');
  const bindings = await loadSolver();
  solver ??= new bindings.Solver(bindings.Runtime.Wide);
  return split(solver.solve(challenge), SOLUTION_BYTES).map((solution) => solution.slice());
}

/** `'ok'`, or the first rule that `solution` breaks. */
export async function verify(challenge: Uint8Array, solution: Uint8Array): Promise<VerifyResult> {
  requireBytes(challenge, 'challenge');
  requireBytes(solution, 'solution');
  if (solution.length !== SOLUTION_BYTES) {
    throw invalid(`a solution is ${SOLUTION_BYTES} bytes, not ${solution.length}`);
  }
  return RESULTS[(await loadEquix()).verify(challenge, solution)] ?? 'final_sum';
}

function requireBytes(value: unknown, name: string): void {
  // By tag, because `instanceof` fails for arrays from another realm.
  if (Object.prototype.toString.call(value) !== '[object Uint8Array]') {
    throw invalid(`the ${name} must be a Uint8Array`);
  }
}
