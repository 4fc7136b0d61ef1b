/** An earlier Postern, built, for the benchmarks that compare with it. */

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { cache, root } from '../lib/paths.js';
import { outputOf, run } from '../lib/programs.js';
import { Failure, say } from '../lib/script.js';
import { installOnce } from './cache.js';

/** The last commit whose servers computed in WebAssembly alone. */
const COMMIT = '22858fc';

/** Names its folder to the benchmarks. */
export async function setUpBaseline() {
  if (process.env.POSTERN_BASELINE) return;
  const folder = join(cache, `baseline-${COMMIT}`);
  await installOnce(folder, async () => {
    if (!outputOf(['git', 'rev-parse', '--verify', '--quiet', COMMIT], root)) {
      throw new Failure(`this benchmark compares with commit ${COMMIT}, which the clone lacks`);
    }
    say(`building commit ${COMMIT} to compare with`);
    const archive = join(folder, 'source.tar');
    mkdirSync(folder, { recursive: true });
    await run(['git', 'archive', `--output=${archive}`, COMMIT], { cwd: root });
    await run(['tar', '-xf', archive], { cwd: folder });
    await run([process.execPath, join(folder, 'scripts/build.js')], { cwd: folder });
  });
  process.env.POSTERN_BASELINE = folder;
}
