import { Worker } from 'node:worker_threads';
import type { Task } from './table-worker.js';

/** A worker with an empty table. It takes one task at a time. */
export class TableThread {
  /** Why it has ended, if it has. */
  failure: Error | undefined;
  readonly #worker = new Worker(new URL('./table-worker.js', import.meta.url));
  #pending: { resolve(reply: Uint8Array): void; reject(error: Error): void } | undefined;

  constructor(onEnd: () => void) {
    const end = (error: Error): void => {
      this.failure ??= error;
      this.#pending?.reject(this.failure);
      onEnd();
    };
    this.#worker
      .on('message', (reply: Uint8Array) => this.#pending?.resolve(reply))
      .on('error', end)
      .on('exit', () => end(new Error('its thread ended')));
  }

  run(task: Task): Promise<Uint8Array> {
    return new Promise((resolve, reject) => {
      if (this.failure) return reject(this.failure);
      this.#pending = { resolve, reject };
      this.#worker.postMessage(task);
    });
  }

  async end(): Promise<void> {
    await this.#worker.terminate();
  }
}
