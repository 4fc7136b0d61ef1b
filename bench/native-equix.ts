import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { builtPeer } from './measure.js';

const ARTI = builtPeer('arti-equix/release/arti-equix');
const TUNED = builtPeer('tuned-equix/release/tuned-equix');

/** As long as the challenges of the effort rule. Fresh, so that no engine can reuse compiled code. */
export function freshChallenges(count: number): Buffer[] {
  return Array.from({ length: count }, () => randomBytes(100));
}

/** CPU seconds for each case. */
export function timeArti(
  task: 'solve' | 'verify-compiled' | 'verify-interpreted',
  cases: readonly (readonly Uint8Array[])[],
): number {
  return time(ARTI, [task], cases);
}

/** The same for the fastest native solver that we have. */
export function timeTunedSolver(challenges: readonly Uint8Array[]): number {
  return time(
    TUNED,
    [],
    challenges.map((challenge) => [challenge]),
  );
}

function time(program: string, args: string[], cases: readonly (readonly Uint8Array[])[]): number {
  const lines = cases.map((fields) =>
    fields.map((field) => Buffer.from(field).toString('hex')).join(' '),
  );
  return Number(execFileSync(program, args, { input: lines.join('\n'), encoding: 'utf8' }));
}
