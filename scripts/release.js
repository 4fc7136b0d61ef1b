import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from './build/index.js';
import { releaseNames, writeRelease } from './build/release.js';
import { lintExtension } from './checks/extension.js';
import { checkRebuild } from './checks/rebuild.js';
import { dist, root } from './lib/paths.js';
import { outputOf } from './lib/programs.js';
import { Failure, script } from './lib/script.js';
import { setUp } from './setup/index.js';

await script(async ([flag, given = process.execPath, ...rest]) => {
  if ((flag !== undefined && flag !== '--rebuild') || rest.length > 0) {
    throw new Failure('usage: npm run release [-- --rebuild [NODE]]', 2);
  }
  // npm has changed the folder, but says which one the user is in.
  const node = outputOf(
    [given, '--print', 'process.execPath'],
    resolve(process.env.INIT_CWD ?? '.'),
  );
  if (!node) throw new Failure(`${given} is no Node that runs here`, 2);

  const toolchain = await setUp();
  await build(toolchain);
  await lintExtension(join(dist, 'xpi'));
  const folder = join(root, 'release');
  for (const name of await writeRelease(folder, toolchain)) console.log(join(folder, name));
  if (flag) {
    const read = (/** @type {string} */ name) => readFileSync(join(folder, name));
    const { source, xpi } = releaseNames();
    await checkRebuild(read(source), read(xpi), node);
  }
});
