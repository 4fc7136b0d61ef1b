import { pathToFileURL } from 'node:url';
import { buildForDemo } from './build/demo.js';
import { posternCommand } from './lib/paths.js';
import { script } from './lib/script.js';
import { setUp } from './setup/index.js';

await script(async (args) => {
  await buildForDemo(await setUp(), args);
  // This process becomes the demo, so that signals reach it directly and it cannot be orphaned.
  process.argv = [process.execPath, posternCommand, 'demo', ...args];
  await import(pathToFileURL(posternCommand).href);
});
