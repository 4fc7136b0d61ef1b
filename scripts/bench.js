import { join } from 'node:path';
import { build } from './build/index.js';
import { fetchCrates } from './lib/cargo.js';
import { runOnLoopback } from './lib/loopback.js';
import { benchPeers, dist } from './lib/paths.js';
import { run } from './lib/programs.js';
import { say, script } from './lib/script.js';
import { setUp } from './setup/index.js';
import { withSystemPrograms } from './setup/system.js';

await script(async (args) => {
  await build(await setUp());
  await withSystemPrograms(['firefox-esr'], async () => {
    say('building the peers to measure against');
    await fetchCrates();
    await run(['cargo', 'build', '--release', '--locked'], { cwd: benchPeers });
    await runOnLoopback([process.execPath, join(dist, 'bench/main.js'), ...args]);
  });
});
