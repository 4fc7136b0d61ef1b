/** The Equi-X puzzle by itself, bit for bit as Tor has it. */

import { type Solver, Verdict } from '../../wasm-core/pkg/equix/equix.js';
import { PosternError } from '../errors.js';
import { split } from '../wire/bytes.js';
import { loadEquix } from './module.js';

export type VerifyResult = 'ok' | 'order' | 'challenge' | 'partial_sum' | 'final_sum';

const SOLUTION_BYTES = 16;

let solver: Solver | undefined;

/**
 * Every solution of `challenge`, 16 bytes each: two on average, none for a challenge that HashX
 * rejects. It holds the calling thread for some tens of milliseconds at most.
 */
export async function solve(challenge: Uint8Array): Promise<Uint8Array[]> {
  requireBytes(challenge, 'challenge');
  const equix = await loadEquix();
  solver ??= new equix.Solver(equix.Runtime.Compiled);
  return split(solver.solve(challenge), SOLUTION_BYTES).map((solution) => solution.slice());
}

/** `'ok'`, or the first rule that `solution` breaks. */
export async function verify(challenge: Uint8Array, solution: Uint8Array): Promise<VerifyResult> {
  requireBytes(challenge, 'challenge');
  requireBytes(solution, 'solution');
  if (solution.length !== SOLUTION_BYTES) {
    const message = `a solution is ${SOLUTION_BYTES} bytes, not ${solution.length}`;
    throw new PosternError('invalid-argument', message);
  }
  switch ((await loadEquix()).verify(challenge, solution)) {
    case Verdict.Ok:
      return 'ok';
    case Verdict.Order:
      return 'order';
    case Verdict.Challenge:
      return 'challenge';
    case Verdict.PartialSum:
      return 'partial_sum';
    default:
      return 'final_sum';
  }
}

function requireBytes(value: unknown, name: string): void {
  // By tag, because `instanceof` fails for arrays from another realm.
  if (Object.prototype.toString.call(value) !== '[object Uint8Array]') {
    throw new PosternError('invalid-argument', `the ${name} must be a Uint8Array`);
  }
}
