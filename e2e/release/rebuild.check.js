import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@playwright/test';
import { ELSEWHERE } from '../../scripts/checks/rebuild.js';
import { root } from '../../scripts/lib/paths.js';
import { RELEASE, test } from './fixtures.js';

test('the checksums cover every file, and hold', async ({ shell }) => {
  const checked = await shell.run(`cd '${RELEASE}'; LC_ALL=C sha256sum --check SHA256SUMS`);
  const files = await shell.run(`cd '${RELEASE}'; LC_ALL=C ls | sed '/SHA256SUMS/d; s/$/: OK/'`);
  expect(checked).toBe(files);
});

test('packed again, with another umask, time zone and locale, it is the same bytes', ({
  folder,
}) => {
  const pack = `process.umask(0o077);
    const { PARTS, writeRelease } = await import('./scripts/release/index.js');
    const { pinnedArchitectures } = await import('./scripts/release/conda-packages.js');
    await writeRelease(process.argv[1], '/opt/rust', { parts: PARTS, architectures: pinnedArchitectures() });`;
  execFileSync(process.execPath, ['--input-type=module', '-e', pack, folder], {
    cwd: root,
    env: { ...process.env, ...ELSEWHERE },
  });
  const [first, second] = [RELEASE, folder].map((it) =>
    readFileSync(join(it, 'SHA256SUMS'), 'utf8'),
  );
  expect(second).toBe(first);
});
