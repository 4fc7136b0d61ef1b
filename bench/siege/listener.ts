/** The servers that a scenario runs as processes of their own. */

import { type ChildProcess, fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export interface Listener {
  port: number;
  stop(): Promise<void>;
}

const START_MS = 30_000;

export async function stopProcess(child: ChildProcess): Promise<void> {
  if (child.kill()) await once(child, 'exit');
}

/** Runs one of our sites, which reports its port. */
export async function forkSite(module: URL, ...args: string[]): Promise<Listener> {
  const child = fork(module, args);
  const [port] = await once(child, 'message');
  return { port, stop: () => stopProcess(child) };
}

/** Runs a command, and waits until it accepts connections on `port`. */
export async function startListener(
  command: string[],
  port: number,
  openFiles?: number,
): Promise<Listener & { pid: number | undefined }> {
  const limit = openFiles === undefined ? '' : `ulimit -n ${openFiles} && `;
  const child = spawn('sh', ['-c', `${limit}exec "$@"`, 'sh', ...command], {
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let lastWords = '';
  child.stderr.on('data', (text) => {
    lastWords = (lastWords + text).slice(-2000);
  });
  const deadline = performance.now() + START_MS;
  while (!(await accepts(port))) {
    if (child.exitCode !== null || performance.now() > deadline) {
      await stopProcess(child);
      throw new Error(`${command[0]} did not start: ${lastWords}`);
    }
    await sleep(50);
  }
  return { port, pid: child.pid, stop: () => stopProcess(child) };
}

async function accepts(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  try {
    await once(socket, 'connect');
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}
