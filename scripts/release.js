import { join } from 'node:path';
import { build } from './build/index.js';
import { writeRelease } from './build/release.js';
import { lintExtension } from './checks/extension.js';
import { dist, root } from './lib/paths.js';
import { script } from './lib/script.js';
import { setUp } from './setup/index.js';

await script(async () => {
  const toolchain = await setUp();
  await build(toolchain);
  await lintExtension(join(dist, 'xpi'));
  const folder = join(root, 'release');
  for (const name of await writeRelease(folder, toolchain)) console.log(join(folder, name));
});
