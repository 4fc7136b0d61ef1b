// The one command for Mozilla's reviewers. It gives the same file as `npm run build`.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { bundleExtension, XPI_PATH } from './build/extension.js';
import { buildWasmOnly } from './build/index.js';
import { checksumLine } from './lib/checksum.js';
import { root } from './lib/paths.js';
import { script } from './lib/script.js';
import { setUp } from './setup/index.js';

await script(async () => {
  await buildWasmOnly(await setUp());
  await bundleExtension();
  console.log(checksumLine(XPI_PATH, readFileSync(join(root, XPI_PATH))));
});
