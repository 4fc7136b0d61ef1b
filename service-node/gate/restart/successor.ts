/** Starts the gate that takes this one's place, with this one's listening sockets. */

import { type ChildProcess, spawn } from 'node:child_process';
import { Duplex } from 'node:stream';
import {
  type CarriedState,
  type FromPredecessor,
  type FromSuccessor,
  INHERITANCE_VARIABLE,
  type Inheritance,
  type Link,
  type Program,
  START_SECONDS,
} from './messages.js';

interface SuccessorOptions extends Omit<Inheritance, 'link'> {
  program: Program;
  /** Undefined in the first process, which makes the link. */
  link: Link<number> | undefined;
  state(): CarriedState;
  /** Gives up the start. */
  signal: AbortSignal;
}

export interface Successor {
  /** Our ends, if the link is new. */
  link: Link<Duplex> | undefined;
  reload(): void;
}

/** After the standard streams and the channel for messages. */
const LINK_FDS = { serving: 4, running: 5 };
const FIRST_SOCKET_FD = 6;

/** Resolves once it serves. Otherwise it is not left running. */
export async function startSuccessor(options: SuccessorOptions): Promise<Successor> {
  const { program, sockets, link, tor } = options;
  const inheritance: Inheritance = {
    sockets: sockets.map((socket, index) => ({ ...socket, fd: FIRST_SOCKET_FD + index })),
    link: LINK_FDS,
    tor,
  };
  const args = [...process.execArgv, program.script, ...process.argv.slice(2)];
  const child = spawn(program.node, args, {
    stdio: [
      'ignore',
      'inherit',
      'inherit',
      'ipc',
      link?.serving ?? 'pipe',
      link?.running ?? 'pipe',
      ...sockets.map(({ fd }) => fd),
    ],
    env: { ...process.env, [INHERITANCE_VARIABLE]: JSON.stringify(inheritance) },
    // Otherwise a signal to the process group would come twice, and the second cuts every request.
    detached: true,
  });
  const ourEnds = (child.stdio ?? []).filter((end) => end instanceof Duplex);
  try {
    await untilServing(child, options);
  } catch (error) {
    child.kill('SIGKILL');
    for (const end of ourEnds) end.destroy();
    throw error;
  }
  child.unref();
  if (child.connected) child.disconnect();
  const [serving, running] = ourEnds;
  return { link: serving && running && { serving, running }, reload: () => child.kill('SIGHUP') };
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
