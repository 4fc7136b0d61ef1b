import { PosternError } from '../../errors.js';

/** Or twice as long as the others took, if that is more. */
const MIN_WAIT_MS = 5000;

/**
 * Asks all at once. Once `enough` have answered, the rest have a little longer: tor takes minutes
 * to give up on an onion service that is down.
 */
export async function gather<Item, Result>(
  items: readonly Item[],
  enough: number,
  ask: (item: Item, signal: AbortSignal) => Promise<Result>,
): Promise<PromiseSettledResult<Result>[]> {
  const [late, began] = [new AbortController(), performance.now()];
  const giveUp = (): void => late.abort(new PosternError('network', 'a server was too slow'));
  let [answers, timer] = [0, undefined as ReturnType<typeof setTimeout> | undefined];
  const outcomes = await Promise.allSettled(
    items.map(async (item) => {
      const result = await ask(item, late.signal);
      if (++answers === enough) {
        timer = setTimeout(giveUp, Math.max(MIN_WAIT_MS, 2 * (performance.now() - began)));
      }
      return result;
    }),
  );
  clearTimeout(timer);
  return outcomes;
}

export function valuesOf<Result>(outcomes: PromiseSettledResult<Result>[]): Result[] {
  return outcomes.flatMap((it) => (it.status === 'fulfilled' ? [it.value] : []));
}

export function errorsOf(outcomes: PromiseSettledResult<unknown>[]): unknown[] {
  return outcomes.flatMap((it) => (it.status === 'rejected' ? [it.reason] : []));
}

/** With the code of the first of `errors`, and the causes of all. */
export function tooFew(what: string, errors: unknown[]): PosternError {
  const [cause] = errors;
  const code = cause instanceof PosternError ? cause.code : 'directory-refused';
  const causes = new Set(errors.map((error) => (error as Error).message));
  return new PosternError(code, [what, ...causes].join('; '), { cause });
}
