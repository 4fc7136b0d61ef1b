/** What `npm run e2e -- debian` runs on: a fresh Debian root, and the package. */

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cache, root } from '../lib/paths.js';
import { isOnPath, run } from '../lib/programs.js';
import { Failure } from '../lib/script.js';
import { aptInstall, canUseApt } from './apt.js';
import { installOnce } from './cache.js';

const SUITE = 'bookworm';
const PACKAGES = 'systemd-sysv,dbus,tor,nginx-light,redis-server,curl,openssl,procps,iproute2';

export async function setUpDebianRoot() {
  if (!canUseApt()) throw new Failure('the tests in e2e/debian need root on Debian');
  if (!isOnPath('mmdebstrap')) await aptInstall(['mmdebstrap']);
  const folder = join(cache, `debian-${SUITE}`);
  // mmdebstrap starts none of the services that it installs.
  await installOnce(folder, () =>
    run(['mmdebstrap', '--variant=apt', `--include=${PACKAGES}`, SUITE, folder]),
  );
  await run(['npm', 'run', 'release', '--', 'deb', '--fast'], { cwd: root });
  const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const architecture = process.arch === 'x64' ? 'amd64' : process.arch;
  process.env.POSTERN_TEST_DEBIAN_ROOT = folder;
  process.env.POSTERN_TEST_DEB = join(root, 'release', `postern_${version}_${architecture}.deb`);
}
