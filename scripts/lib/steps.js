import { Failure, failureOf, say } from './script.js';

/**
 * Runs every step even if one fails, prints a summary, and throws if any failed. A step may return
 * a remark for its line of the summary.
 * @param {Record<string, () => Promise<string | void>>} steps
 */
export async function runAll(steps) {
  const width = Math.max(...Object.keys(steps).map((name) => name.length));
  const summary = [];
  const failed = [];
  for (const [name, step] of Object.entries(steps)) {
    say(`running ${name}`);
    const started = performance.now();
    let remark = '';
    const failure = await failureOf(async () => {
      remark = (await step()) ?? '';
    });
    if (failure) failed.push(name);
    const seconds = `${Math.round((performance.now() - started) / 1000)} s`.padStart(6);
    const columns = [failure ? 'FAILED' : 'ok    ', name.padEnd(width), seconds];
    summary.push(`  ${[...columns, failure?.message ?? remark].join('  ')}`.trimEnd());
  }
  console.error(`\n${summary.join('\n')}\n`);
  if (failed.length > 0) throw new Failure(`failed: ${failed.join(', ')}`);
}
