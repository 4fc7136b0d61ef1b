import { buildEnclave } from './build/enclave.js';
import { build } from './build/index.js';
import { runCargoTests, runPlaywright, runVitest } from './checks/suites.js';
import { Failure, script } from './lib/script.js';
import { runAll } from './lib/steps.js';
import { setUpGitea, setUpOnionbalance } from './setup/applications.js';
import { setUp } from './setup/index.js';
import { setUpPatchedTor } from './setup/patched-tor.js';
import { TEST_PROGRAMS, withSystemPrograms } from './setup/system.js';

/** Gitea stands for the real applications. `npm run e2e -- apps` runs the others too. */
const PROJECTS = ['--project=idle', '--project=busy'];

const PARTS = {
  cargo: runCargoTests,
  vitest: runVitest,
  /** @param {string[]} args */
  playwright: (args) => runPlaywright([...args, ...PROJECTS]),
};

await script(async ([only, ...args]) => {
  const parts = Object.entries(PARTS).filter(([name]) => only === undefined || name === only);
  if (parts.length === 0) {
    throw new Failure(`usage: npm test [-- ${Object.keys(PARTS).join('|')} [ITS ARGUMENTS]]`, 2);
  }
  const toolchain = await setUp();
  await build(toolchain);
  if (only !== 'cargo') await buildEnclave(toolchain);
  if (only !== 'cargo') await setUpOnionbalance();
  if (only === undefined || only === 'playwright') {
    await setUpPatchedTor();
    await setUpGitea();
  }
  const runParts = () =>
    runAll(Object.fromEntries(parts.map(([name, runPart]) => [name, () => runPart(args)])));
  await (only === 'cargo' ? runParts() : withSystemPrograms(TEST_PROGRAMS, runParts));
});
