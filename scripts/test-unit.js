import { buildEnclave } from './build/enclave.js';
import { build } from './build/index.js';
import { runUnitTests } from './checks/suites.js';
import { say, script } from './lib/script.js';
import { setUp } from './setup/index.js';

await script(async (args) => {
  const toolchain = await setUp();
  await build(toolchain);
  await buildEnclave(toolchain);
  say(await runUnitTests(args));
});
