/**
 * Joins the process that was started first to the gates that follow it. A shell, a container or
 * systemd knows only the first, so that stays, passes signals on and ends as the serving gate ends.
 *
 * There are two pairs of sockets. The first process has one end of each, and gates hand on the other:
 * - `serving` is kept only by the gate that serves. Signals' names go down it, and its status comes back.
 * - `running` is kept by each gate until it exits. So either side can tell when the other has gone.
 */

import { writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { untilStopped } from '../../common/lifecycle.js';
import type { Link } from './messages.js';
import { SIGNALS, type Signals } from './signals.js';

/** For the first process. Resolves to the last gate's exit status, or undefined if that was killed. */
export async function supervise(
  { serving, running }: Link<Duplex>,
  signals: Signals,
  drainSeconds: number,
): Promise<number | undefined> {
  signals.onEach((signal) => serving.write(`${signal}\n`));
  let status: number | undefined;
  onLines(serving, (line) => {
    status = Number(line);
  });
  const allGone = closed(running);
  const overdue = untilStopped(signals.stop).then(() =>
    sleep(drainSeconds * 1000, undefined, { ref: false }),
  );
  await closed(serving);
  // After a crash, old gates' last requests must not keep a service manager from starting a new one.
  if (status !== 0) signals.take('SIGINT');
  else if (!signals.stop.aborted) signals.take('SIGTERM');
  await Promise.race([allGone, overdue, untilStopped(signals.hurry)]);
  return status;
}

/** For every later gate. Returns a function to call once a successor serves. */
export function followSupervisor(link: Link<number>, signals: Signals): () => void {
  const open = (fd: number): Socket => new Socket({ fd, readable: true, writable: true }).unref();
  void closed(open(link.running)).then(() => signals.take('SIGINT'));
  const serving = open(link.serving);
  onLines(serving, (line) => {
    const signal = SIGNALS.find((name) => name === line);
    if (signal) signals.take(signal);
  });
  process.once('exit', (status) => {
    try {
      if (!serving.destroyed) writeSync(link.serving, `${status}\n`);
    } catch {
      // Nobody is left to tell.
    }
  });
  return () => serving.destroy();
}

function closed(socket: Duplex): Promise<void> {
  return new Promise((resolve) =>
    socket
      .on('error', () => {})
      .once('close', () => resolve())
      .resume(),
  );
}

function onLines(socket: Duplex, take: (line: string) => void): void {
  socket.on('error', () => {});
  createInterface({ input: socket })
    .on('line', take)
    .on('error', () => {});
}
