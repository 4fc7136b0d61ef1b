/** Gives the clients' thread one task at a time. Being a thread, it cannot outlive a drill that is killed. */

import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { type Effort, watchEffort } from './effort.js';
import type { Done, Order, Result, Task } from './load/worker.js';

export class Clients {
  readonly #worker = new Worker(new URL('./load/worker.js', import.meta.url), { execArgv: [] });
  readonly #signal: AbortSignal;

  /** At `signal`, a task rejects. */
  constructor(signal: AbortSignal) {
    const failing = new AbortController();
    this.#worker.on('error', (error) => failing.abort(error));
    this.#signal = AbortSignal.any([signal, failing.signal]);
  }

  /** `efforts` are those of the gate's thread and the clients'. */
  async run<Name extends Task>(
    task: Name,
    order: Order<Name>,
  ): Promise<Result<Name> & { efforts: Effort[] }> {
    const signal = this.#signal;
    signal.throwIfAborted();
    const stopWatching = watchEffort();
    this.#worker.postMessage({ task, order });
    try {
      const [{ result, effort }] = (await once(this.#worker, 'message', { signal })) as [
        Done<Name>,
      ];
      return { ...result, efforts: [stopWatching(), effort] };
    } catch (error) {
      stopWatching();
      throw signal.reason ?? error;
    }
  }

  async close(): Promise<void> {
    await this.#worker.terminate();
  }
}
