// npm runs this before it packs the clone or installs it in another project, as from a git URL.

import { realpathSync } from 'node:fs';
import { build } from './build/index.js';
import { isPartial } from './lib/partial-mark.js';
import { root } from './lib/paths.js';
import { script } from './lib/script.js';
import { setUp } from './setup/index.js';

const { npm_command, npm_config_global, npm_config_ignore_scripts, npm_config_local_prefix } =
  process.env;

// It also runs it after installing the clone's own packages, which should not wait for Rust.
const isOwnInstall =
  npm_command !== 'pack' &&
  npm_config_local_prefix !== undefined &&
  realpathSync(npm_config_local_prefix) === root;
// `npm install --global .` and `npm link` look the same, but must not hand on the demo's build.
const handsOnPart = (npm_config_global === 'true' || npm_command === 'link') && isPartial();
// npm 10 runs it even under `npm pack --ignore-scripts`.
const isUnwanted = npm_config_ignore_scripts === 'true';

await script(async () => {
  if ((!isOwnInstall || handsOnPart) && !isUnwanted) await build(await setUp());
});
