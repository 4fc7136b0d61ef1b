import { join } from 'node:path';

/** A file in the build of the earlier commit that `scripts/setup/baseline.js` names. */
export function inBaseline(path: string): string {
  const folder = process.env.POSTERN_BASELINE;
  if (!folder) throw new Error('there is no earlier build to compare with: use npm run bench');
  return join(folder, 'dist', path);
}
