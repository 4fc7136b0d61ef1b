/** Runs the built `postern` command. */

import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const MAIN = fileURLToPath(new URL('../../service-node/cli/main.js', import.meta.url));

export function runPostern(...args: string[]): Promise<{ stdout: string; stderr: string }> {
  return promisify(execFile)(process.execPath, [MAIN, ...args], { timeout: 200_000 });
}

export interface RunningCommand {
  /** What `ready` matched. */
  match: RegExpExecArray;
  pid: number | undefined;
  /** Resolves to the exit status. */
  stop(signal?: NodeJS.Signals): Promise<number | null>;
  /** All that it has printed so far, on both streams. */
  output(): string;
}

/** Starts a command that keeps running, and waits until it has printed something like `ready`. */
export function startPostern(
  args: string[],
  ready: RegExp,
  environment: NodeJS.ProcessEnv = {},
  main = MAIN,
): Promise<RunningCommand> {
  const child = spawn(process.execPath, [main, ...args], {
    stdio: ['ignore', 'pipe', 'pipe'],
    env: { ...process.env, ...environment },
  });
  const exited = once(child, 'exit');
  const stop = async (signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> => {
    child.kill(signal);
    return (await exited)[0];
  };
  return new Promise((resolve, reject) => {
    let output = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk) => {
        output += chunk;
        const match = ready.exec(output);
        if (match) resolve({ match, pid: child.pid, stop, output: () => output });
      });
    }
    void exited.then(() => reject(new Error(`postern ${args[0]} ended early:\n${output}`)));
  });
}
