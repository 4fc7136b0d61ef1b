// Tests what `npm run release` has left in release/. Arguments go to Playwright.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { build } from './build/index.js';
import { runPlaywright } from './checks/suites.js';
import { root } from './lib/paths.js';
import { Failure, say, script } from './lib/script.js';
import { setUp } from './setup/index.js';
import { withSystemPrograms } from './setup/system.js';

const PROGRAMS = ['lintian', 'skopeo', 'umoci', 'zsh', 'fish', 'curl'];

await script(async (args) => {
  if (!existsSync(join(root, 'release/SHA256SUMS'))) throw new Failure('run npm run release first');
  await build(await setUp());
  await withSystemPrograms(PROGRAMS, async () =>
    say(await runPlaywright(['--config=e2e/release/playwright.config.js', ...args])),
  );
});
