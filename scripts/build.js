import { build } from './build/index.js';
import { script } from './lib/script.js';
import { setUp } from './setup/index.js';

await script(async () => {
  await build(await setUp());
});
