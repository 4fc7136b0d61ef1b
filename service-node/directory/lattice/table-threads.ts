/** The threads that hold tables. One answers while the other builds, and they share their memory. */

import { availableParallelism } from 'node:os';
import { MessageChannel, type MessagePort, Worker } from 'node:worker_threads';
import { nativeAddon } from '../../common/native.js';
import type { Role, Start } from './table-module.js';
import type { Tasks } from './table-worker.js';
import { buffersIn } from './transfer.js';

/** A table has few segments to share out, and each thread needs some memory of its own. */
const MAX_THREADS = 4;

const WORKER = new URL('./table-worker.js', import.meta.url);
const HELPER = new URL('./table-helper.js', import.meta.url);

/** Runs a task on one thread, after those that it was given before. It takes the bytes away. */
export type Run = <Kind extends keyof Tasks>(
  kind: Kind,
  ...values: Parameters<Tasks[Kind]>
) => Promise<ReturnType<Tasks[Kind]>>;

interface Pending {
  resolve(reply: never): void;
  reject(error: Error): void;
}

export class TableThreads {
  /** Why they have ended, if they have. */
  failure: Error | undefined;
  /** Yields the processor to the answerer. */
  readonly builder: Run;
  readonly answerer: Promise<Run>;
  readonly #workers: Worker[] = [];
  readonly #pending: Pending[][] = [];
  readonly #onEnd: () => void;
  readonly #toArchivist = new MessageChannel();
  #archivist: Run | undefined;

  /** Each of the two shares its work among `threads`. */
  constructor(onEnd: () => void, threads = Math.min(availableParallelism(), MAX_THREADS)) {
    this.#onEnd = onEnd;
    // The add-on starts its own threads. WebAssembly's are started here, since a thread that waits
    // for its helper would not hear of that helper's death.
    const helpers = Array.from({ length: nativeAddon() ? 0 : threads - 1 }, () => HELPER);
    const others = [
      ...[WORKER, ...helpers].map((file) => ({ file, role: 'answerer' as Role })),
      ...helpers.map((file) => ({ file, role: 'builder' as Role })),
    ].map((it) => ({ ...it, channel: new MessageChannel() }));

    // The builder sends the others its memory past this thread, which would keep it alive too long.
    const ports = [...others.map(({ channel }) => channel.port1), this.#toArchivist.port1];
    this.builder = this.#tasksFor(this.#start(WORKER, 'builder', threads, ports));
    this.answerer = this.builder('sharesMemory').then((shares) => {
      if (this.failure) throw this.failure;
      // The demo's build has no threads.
      if (!shares) return this.builder;
      const [answerer] = others.map(({ file, role, channel }) =>
        this.#start(file, role, threads, [channel.port2]),
      );
      return this.#tasksFor(answerer as Worker);
    });
  }

  /** One slow thread that holds up neither of the others. Most directories never need it. */
  async archivist(): Promise<Run> {
    if ((await this.answerer) === this.builder) return this.builder;
    if (this.failure) throw this.failure;
    const { port2 } = this.#toArchivist;
    this.#archivist ??= this.#tasksFor(this.#start(WORKER, 'archivist', 1, [port2]));
    return this.#archivist;
  }

  async end(): Promise<void> {
    this.#toArchivist.port2.close();
    this.#fail(new Error('its threads were ended'));
    await Promise.all(this.#workers.map((worker) => worker.terminate()));
  }

  #start(file: URL, role: Role, threads: number, ports: MessagePort[]): Worker {
    const workerData: Start = { role, threads, ports };
    const worker = new Worker(file, { workerData, transferList: ports })
      .on('error', (error) => this.#fail(error))
      .on('exit', () => this.#fail(new Error('its thread ended')));
    this.#workers.push(worker);
    return worker;
  }

  #tasksFor(worker: Worker): Run {
    const pending: Pending[] = [];
    this.#pending.push(pending);
    worker.on('message', (reply: unknown) => pending.shift()?.resolve(reply as never));
    return (kind, ...values) =>
      new Promise((resolve, reject) => {
        if (this.failure) return reject(this.failure);
        pending.push({ resolve, reject });
        worker.postMessage({ kind, values }, buffersIn(values));
      });
  }

  #fail(error: Error): void {
    this.failure ??= error;
    for (const { reject } of this.#pending.flatMap((it) => it.splice(0))) reject(this.failure);
    this.#onEnd();
  }
}
