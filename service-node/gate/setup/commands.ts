/** Runs the system's own commands. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { cannot } from '../../common/errors.js';

export type Command = [program: string, ...args: string[]];

export interface Account {
  uid: number;
  gid: number;
  groups: number[];
}

const TIMEOUT_MS = 360_000;
const SHOWN_LINES = 6;

/** Not the caller's, where a `POSTERN_*` variable would win over a gate's settings file. */
export const ENVIRONMENT = {
  // After a plain `su`, PATH lacks the folders of tor and useradd.
  PATH: [process.env.PATH, '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin']
    .filter(Boolean)
    .join(':'),
  LC_ALL: 'C',
};

/** Resolves to its standard output. If it fails, the error has the end of what it printed. */
export async function run([program, ...args]: Command, cwd = '/'): Promise<string> {
  // In a session of its own, so that Ctrl-C leaves no step half done.
  const options = { cwd, env: ENVIRONMENT, detached: true };
  // With `timeout`, a program that is missing would leave its timer running.
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const child = spawn(program, args, { ...options, signal, stdio: ['ignore', 'pipe', 'pipe'] });
  const [output, errors, [status]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close').catch(cannot(`run ${program}`)),
  ]);
  if (status === 0) return output;
  const said = lastLines(output + errors);
  throw new Error(said || `${[program, ...args].join(' ')} failed with status ${status}`);
}

/** Its standard output, or undefined if it is missing or fails. */
export function outputOf(command: Command): Promise<string | undefined> {
  return run(command).catch(() => undefined);
}

export function lastLines(log: string): string {
  return log.trim().split('\n').slice(-SHOWN_LINES).join('\n');
}

/** Node can start a program as another user, but not with further groups. */
export function asUser({ uid, gid, groups }: Account, command: Command): Command {
  const further = groups.length > 0 ? `--groups=${groups.join(',')}` : '--clear-groups';
  return ['setpriv', `--reuid=${uid}`, `--regid=${gid}`, further, '--no-new-privs', ...command];
}
