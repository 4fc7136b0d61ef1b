// npm runs this before it packs the clone or installs it in another project, as from a git URL.

import { realpathSync } from 'node:fs';
import { build } from './build/index.js';
import { root } from './lib/paths.js';
import { script } from './lib/script.js';
import { setUp } from './setup/index.js';

const { npm_command, npm_config_ignore_scripts, npm_config_local_prefix } = process.env;

// It also runs it after installing the clone's own packages, which should not wait for Rust.
const isOwnInstall =
  npm_command !== 'pack' &&
  npm_config_local_prefix !== undefined &&
  realpathSync(npm_config_local_prefix) === root;
// npm 10 runs it even under `npm pack --ignore-scripts`.
const isUnwanted = npm_config_ignore_scripts === 'true';

await script(async () => {
  if (!isOwnInstall && !isUnwanted) await build(await setUp());
});
