import { Interrupted } from './script.js';

/**
 * Like `Promise.all`, but it throws only once every job has ended, so that none outlives a lock or
 * the script. Ctrl-C outranks a failure.
 * @template {unknown[]} Jobs
 * @param {[...Jobs]} jobs
 */
export async function together(jobs) {
  const errors = (await Promise.allSettled(jobs)).flatMap((result) =>
    result.status === 'rejected' ? [result.reason] : [],
  );
  if (errors.length > 0) throw errors.find((error) => error instanceof Interrupted) ?? errors[0];
  return Promise.all(jobs);
}
