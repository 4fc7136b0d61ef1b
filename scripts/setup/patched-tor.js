import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { root } from '../lib/paths.js';
import { Failure, failureOf, isCi, say } from '../lib/script.js';
import { aptInstall, canUseApt } from './apt.js';

const BUILD_PACKAGES = ['dpkg-dev', 'gcc', 'make', 'libevent-dev', 'libssl-dev', 'zlib1g-dev'];

/** Builds tor with our patches, or finds it in the cache, and names it to the tests. */
export async function setUpPatchedTor() {
  if (process.env.POSTERN_PATCHED_TOR) return;
  if (canUseApt()) await failureOf(() => aptInstall(BUILD_PACKAGES));
  const { status, stdout } = spawnSync('sh', [join(root, 'tor-patches/build.sh')], {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  if (status === 0) process.env.POSTERN_PATCHED_TOR = join(stdout.trim(), 'tor');
  else if (isCi()) throw new Failure('under CI the patched tor must build');
  else say('there is no patched tor, so whatever needs one is skipped');
}
