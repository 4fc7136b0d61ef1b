import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { builtPeer } from './measure.js';

const PROGRAM = builtPeer('arti-equix/release/arti-equix');

/** As long as the challenges of the effort rule. Fresh, so that no engine can reuse compiled code. */
export function freshChallenges(count: number): Buffer[] {
  return Array.from({ length: count }, () => randomBytes(100));
}

/** CPU seconds for each case. */
export function timeArti(
  task: 'solve' | 'verify-compiled' | 'verify-interpreted',
  cases: readonly (readonly Uint8Array[])[],
): number {
  const lines = cases.map((fields) =>
    fields.map((field) => Buffer.from(field).toString('hex')).join(' '),
  );
  return Number(execFileSync(PROGRAM, [task], { input: lines.join('\n'), encoding: 'utf8' }));
}
