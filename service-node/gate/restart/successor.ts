/** Starts the gate that takes this one's place, with this one's listening sockets. */

import { type ChildProcess, spawn } from 'node:child_process';
import type { Duplex } from 'node:stream';
import {
  type CarriedState,
  type FromPredecessor,
  type FromSuccessor,
  INHERITANCE_VARIABLE,
  type Inheritance,
  type Program,
  START_SECONDS,
} from './messages.js';

interface SuccessorOptions extends Omit<Inheritance, 'link'> {
  program: Program;
  /** Undefined in the first process, which makes the link. */
  link: number | undefined;
  state(): CarriedState;
  /** Gives up the start. */
  signal: AbortSignal;
}

const LINK_FD = 4;

/** Resolves once it serves, to our end of the link if that is new. Otherwise it is not left running. */
export async function startSuccessor(options: SuccessorOptions): Promise<Duplex | undefined> {
  const { program, sockets, link, tor } = options;
  const inheritance: Inheritance = {
    sockets: sockets.map((socket, index) => ({ ...socket, fd: LINK_FD + 1 + index })),
    link: LINK_FD,
    tor,
  };
  const args = [...process.execArgv, program.script, ...process.argv.slice(2)];
  const child = spawn(program.node, args, {
    stdio: ['ignore', 'inherit', 'inherit', 'ipc', link ?? 'pipe', ...sockets.map(({ fd }) => fd)],
    env: { ...process.env, [INHERITANCE_VARIABLE]: JSON.stringify(inheritance) },
    // Otherwise a signal to the process group would come twice, and the second cuts every request.
    detached: true,
  });
  const ourEnd = (child.stdio?.[LINK_FD] ?? undefined) as Duplex | undefined;
  try {
    await untilServing(child, options);
  } catch (error) {
    child.kill('SIGKILL');
    ourEnd?.destroy();
    throw error;
  }
  child.unref();
  if (child.connected) child.disconnect();
  return ourEnd;
}

function untilServing(child: ChildProcess, { state, signal }: SuccessorOptions): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  let onStop = (): void => {};
  return new Promise<void>((resolve, reject) => {
    const fail = (reason: string): void => reject(new Error(reason));
    timer = setTimeout(() => fail(`it did not start in ${START_SECONDS} s`), START_SECONDS * 1000);
    onStop = () => fail('the gate was told to stop');
    signal.addEventListener('abort', onStop);
    child.on('error', reject);
    child.on('exit', (status, by) => fail(`it ended with ${by ?? `status ${status}`}`));
    child.on('message', (message: FromSuccessor) => {
      if (message.type === 'serving') resolve();
      else if (message.type === 'failed') fail(message.reason);
      else if (message.type === 'state-wanted') {
        child.send({ type: 'state', state: state() } satisfies FromPredecessor);
      }
    });
  }).finally(() => {
    clearTimeout(timer);
    signal.removeEventListener('abort', onStop);
    // The handle outlives the gate, which `state` would keep in memory.
    child.removeAllListeners('message');
  });
}
