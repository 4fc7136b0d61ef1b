import { loadAssets, type Resource } from '../service-node/gate/pages/assets.js';
import { ChallengePages } from '../service-node/gate/pages/challenge-page.js';
import type { Result } from './measure.js';

export async function* pageSize(): AsyncGenerator<Result> {
  const { script, files } = await loadAssets();
  const page = new ChallengePages(script).page('form', 'token-needed');
  const gzipped = (resource: Resource): number => resource.variantFor('gzip').body.length;
  const whole = [page, ...files.values()].reduce((sum, resource) => sum + gzipped(resource), 0);

  yield size('Challenge page with script and WebAssembly, gzipped', whole, 150);
  yield size('Challenge page alone, uncompressed', page.variantFor('').body.length, 4);
}

function size(name: string, bytes: number, limitKb: number): Result {
  const target = { text: `under ${limitKb} KB`, met: bytes < limitKb * 1000 };
  return { name, ours: `${(bytes / 1000).toFixed(1)} KB`, peer: '', outcome: '', target };
}
