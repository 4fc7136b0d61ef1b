/** Like `Promise.all`, but a failure waits for the other runs, so that each can end its processes. */
export async function allFinished<const Runs extends readonly unknown[]>(
  runs: Runs,
): Promise<{ -readonly [At in keyof Runs]: Awaited<Runs[At]> }> {
  await Promise.allSettled(runs);
  return Promise.all(runs);
}
