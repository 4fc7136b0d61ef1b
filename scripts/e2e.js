import { join } from 'node:path';
import { buildEnclave } from './build/enclave.js';
import { build } from './build/index.js';
import { subjectFilter } from './checks/subjects.js';
import { runPlaywright } from './checks/suites.js';
import { root } from './lib/paths.js';
import { say, script } from './lib/script.js';
import { setUpGitea, setUpOnionbalance, setUpOtherApplications } from './setup/applications.js';
import { setUpDebianRoot } from './setup/debian-root.js';
import { setUp } from './setup/index.js';
import { setUpPatchedTor } from './setup/patched-tor.js';
import { TEST_PROGRAMS, withSystemPrograms } from './setup/system.js';

const SET_UP_BY_SUBJECT = {
  'patched-tor': [setUpPatchedTor],
  onionbalance: [setUpOnionbalance],
  apps: [setUpGitea, setUpOtherApplications],
};

await script(async (args) => {
  const [subject, ...rest] = args;
  const hasSubject = subject !== undefined && !subject.startsWith('-');
  const playwrightArgs = hasSubject ? [subjectFilter(join(root, 'e2e'), subject), ...rest] : args;
  const toolchain = await setUp();
  await build(toolchain);
  await buildEnclave(toolchain);
  for (const [name, steps] of Object.entries(SET_UP_BY_SUBJECT)) {
    if (hasSubject && subject !== name) continue;
    for (const step of steps) await step();
  }
  if (subject === 'debian') await setUpDebianRoot();
  await withSystemPrograms(TEST_PROGRAMS, async () => say(await runPlaywright(playwrightArgs)));
});
