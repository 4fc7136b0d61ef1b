import { PosternError } from '../errors.js';

/** A server that stalls must not hold up its caller for ever. */
export async function withDeadline<Result>(
  origin: URL,
  signal: AbortSignal,
  milliseconds: number,
  action: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const deadline = new AbortController();
  const late = new PosternError('network', `${origin.host} took too long to answer`);
  const timer = setTimeout(() => deadline.abort(late), milliseconds);
  try {
    return await action(AbortSignal.any([signal, deadline.signal]));
  } finally {
    clearTimeout(timer);
  }
}

/** Stops waiting, but not what is waited for. */
export function untilAborted<Value>(
  wait: Promise<Value>,
  signal: RequestInit['signal'],
): Promise<Value> {
  return new Promise((resolve, reject) => {
    const onAbort = (): void => reject(signal?.reason);
    if (signal?.aborted) onAbort();
    signal?.addEventListener('abort', onAbort);
    void wait.then(resolve, reject).then(() => signal?.removeEventListener('abort', onAbort));
  });
}
