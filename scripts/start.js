import { pathToFileURL } from 'node:url';
import { build } from './build/index.js';
import { posternCommand } from './lib/paths.js';
import { script } from './lib/script.js';
import { setUp } from './setup/index.js';

await script(async (args) => {
  await build(await setUp());
  // This process becomes the demo, so that signals reach it directly and it cannot be orphaned.
  process.argv = [process.execPath, posternCommand, 'demo', ...args];
  await import(pathToFileURL(posternCommand).href);
});
