// `npm test`, on the Node that releases hold. Without arguments it runs the vitest suite.

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { outputOf, prependToPath, run } from './lib/programs.js';
import { say, script } from './lib/script.js';
import { hostArchitecture } from './release/architectures.js';
import { openFolders } from './release/files.js';
import { copyNode } from './release/node.js';
import { requirePackingTools } from './release/tools.js';

await script(async (args) => {
  const architecture = hostArchitecture();
  requirePackingTools([], [architecture]);
  const folder = mkdtempSync(join(tmpdir(), 'postern-node-'));
  try {
    await copyNode(folder, architecture);
    // Some tests run it as another user.
    openFolders(folder);
    prependToPath(join(folder, 'bin'));
    say(`testing on Node ${outputOf(['node', '--version'])}`);
    await run(['node', 'scripts/test.js', ...(args.length > 0 ? args : ['vitest'])]);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
});
