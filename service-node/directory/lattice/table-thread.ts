import { availableParallelism } from 'node:os';
import { MessageChannel, type MessagePort, Worker } from 'node:worker_threads';
import type { Task } from './table-worker.js';

/** A table has few segments to share out, and each thread needs some memory of its own. */
const MAX_THREADS = 4;

/** A worker with an empty table, and helpers that share its memory. It takes one task at a time. */
export class TableThread {
  /** Why it has ended, if it has. */
  failure: Error | undefined;
  readonly #owner: Worker;
  readonly #helpers: Worker[];
  #pending: { resolve(reply: Uint8Array[]): void; reject(error: Error): void } | undefined;

  constructor(onEnd: () => void, threads = Math.min(availableParallelism(), MAX_THREADS)) {
    const end = (error: Error): void => {
      this.failure ??= error;
      this.#pending?.reject(this.failure);
      onEnd();
    };
    const start = (file: URL, ports: MessagePort[]): Worker =>
      new Worker(file, { workerData: ports, transferList: ports })
        .on('error', end)
        .on('exit', () => end(new Error('its thread ended')));

    // Started here, since the owner would not hear of a helper's death while it waited for that helper.
    // The memory goes past this thread, which would keep it alive long after the workers.
    const channels = Array.from({ length: threads - 1 }, () => new MessageChannel());
    const ownerPorts = channels.map(({ port1 }) => port1);
    const helper = new URL('./table-helper.js', import.meta.url);
    this.#owner = start(new URL('./table-worker.js', import.meta.url), ownerPorts);
    this.#owner.on('message', (reply: Uint8Array[]) => this.#pending?.resolve(reply));
    this.#helpers = channels.map(({ port2 }) => start(helper, [port2]));
  }

  run(task: Task): Promise<Uint8Array[]> {
    return new Promise((resolve, reject) => {
      if (this.failure) return reject(this.failure);
      this.#pending = { resolve, reject };
      this.#owner.postMessage(task);
    });
  }

  async end(): Promise<void> {
    await Promise.all([this.#owner, ...this.#helpers].map((worker) => worker.terminate()));
  }
}
