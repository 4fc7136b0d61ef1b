/** How a long-running command ends. */

import { once } from 'node:events';

/** Aborts at the first SIGINT or SIGTERM. Later ones are ignored, since npm passes Ctrl-C on too. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => controller.abort());
  return controller.signal;
}

export async function untilStopped(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort');
}

/** Steps that undo a start, taken in reverse. Node 20 has no `AsyncDisposableStack`. */
export class Cleanup {
  readonly #steps: (() => unknown)[] = [];
  #running: Promise<void> | undefined;

  defer(step: () => unknown): void {
    this.#steps.unshift(step);
  }

  /** Returns `resource`, and closes it later. */
  use<Resource extends { close(): unknown }>(resource: Resource): Resource {
    this.defer(() => resource.close());
    return resource;
  }

  /** Repeats `action` until then, without keeping the process alive. */
  every(ms: number, action: () => unknown): void {
    const timer = setInterval(action, ms).unref();
    this.defer(() => clearInterval(timer));
  }

  /** Takes every step even if one fails, and only once however often it is called. */
  readonly run = (): Promise<void> => {
    this.#running ??= this.#steps.reduce<Promise<void>>(
      (before, step) => before.finally(step),
      Promise.resolve(),
    );
    return this.#running;
  };

  /** For `catch`: undoes a start that has failed, and throws again. */
  readonly fail = async (error: unknown): Promise<never> => {
    await this.run();
    throw error;
  };
}
