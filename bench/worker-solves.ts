import { platform } from '#platform';
import { compileEquix } from '../sdk-ts/equix/module.js';
import { randomBytes } from '../sdk-ts/wire/bytes.js';
import type { Runtime } from '../wasm-core/pkg/solver/solver.js';

/** Starts one of the SDK's workers on a fresh prefix, and ends it after `count` challenges. */
export async function solveInWorker(count: number, runtime?: Runtime): Promise<void> {
  const module = await compileEquix();
  const job = {
    module,
    runtime,
    prefix: randomBytes(80),
    firstNonce: randomBytes(16),
    effort: 100,
  };
  await new Promise<void>((resolve, reject) => {
    let solved = 0;
    const stop = platform.startWorker(job, {
      onReport() {
        if (++solved < count) return;
        stop();
        resolve();
      },
      onError: reject,
    });
  });
}
