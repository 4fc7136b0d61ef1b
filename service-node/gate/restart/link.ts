/**
 * Joins the process that was started first to the gate that serves now. A shell, a container or
 * systemd knows only the first, so that stays, passes signals on and ends as the serving gate ends.
 *
 * The link is a pair of sockets. Each gate hands its end on and closes it, so when the first process
 * finds it closed, no gate serves. Signals' names go down it, and an exit status comes back.
 */

import { writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import type { Cleanup } from '../../common/lifecycle.js';
import { SIGNALS, type Signals } from './signals.js';

/** For the first process. Resolves to the last gate's exit status, or undefined if that was killed. */
export function supervise(
  link: Duplex,
  signals: Signals,
  atExit: Cleanup,
): Promise<number | undefined> {
  atExit.defer(() => link.destroy());
  signals.onEach((signal) => link.write(`${signal}\n`));
  let status: number | undefined;
  onLines(link, (line) => {
    status = Number(line);
  });
  return new Promise((resolve) => {
    link.once('close', () => {
      // Our own last requests must not keep a service manager from starting a new gate.
      if (status !== 0) signals.take('SIGINT');
      else if (!signals.stop.aborted) signals.take('SIGTERM');
      resolve(status);
    });
  });
}

/** For the gate that serves. Returns a function that closes its end, once a successor has that. */
export function followSupervisor(fd: number, signals: Signals): () => void {
  const link = new Socket({ fd, readable: true, writable: true }).unref();
  onLines(link, (line) => {
    const signal = SIGNALS.find((name) => name === line);
    if (signal) signals.take(signal);
  });
  // The first process was killed, and whoever did that meant the gate.
  const onClose = (): void => signals.take('SIGINT');
  const onExit = (status: number): void => {
    try {
      if (!link.destroyed) writeSync(fd, `${status}\n`);
    } catch {
      // Nobody is left to tell.
    }
  };
  link.once('close', onClose);
  process.once('exit', onExit);
  return () => link.off('close', onClose).destroy();
}

function onLines(link: Duplex, take: (line: string) => void): void {
  link.on('error', () => {});
  createInterface({ input: link })
    .on('line', take)
    .on('error', () => {});
}
