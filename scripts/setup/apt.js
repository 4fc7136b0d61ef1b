import { spawnSync } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { readIfPresent } from '../lib/files.js';
import { withLock } from '../lib/lock.js';
import { isRoot, outputOf, run } from '../lib/programs.js';
import { Failure, failureOf, say } from '../lib/script.js';

// Debian starts and enables a daemon as it installs it, and a system tor would join the public
// network. The tests start their own copies, so we want the programs and none of the services.
const DAEMON = /^(tor|redis-server|nginx|php[\d.]+-fpm)$/;

const POLICY_PATH = '/usr/sbin/policy-rc.d';
const FORBIDDEN = 101;
const POLICY = `#!/bin/sh
# Keeps services from starting while Postern installs its test programs. Safe to delete.
exit ${FORBIDDEN}
`;

export function canUseApt() {
  return isRoot && /^ID="?debian"?$/m.test(readIfPresent('/etc/os-release') ?? '');
}

/**
 * Installs Debian packages, leaving the services among them stopped and disabled.
 * @param {string[]} packages
 */
export async function aptInstall(packages) {
  await withLock('/run/lock/postern-apt.lock', async () => {
    const wanted = packages.filter((name) => !isPackageInstalled(name));
    if (wanted.length === 0) return;
    const daemons = wanted.filter((name) => DAEMON.test(name));
    say(`installing ${wanted.join(', ')} with apt`);
    if (await failureOf(() => aptGet('update'))) say('going on with the package lists at hand');
    try {
      await withoutStarting(daemons, () => aptGet('install', '--no-install-recommends', ...wanted));
    } finally {
      for (const daemon of daemons) await disable(daemon);
    }
  });
}

/**
 * Runs `install` under a policy that keeps `daemons` from starting. The administrator's own policy
 * is never touched; if it would let one start, nothing is installed.
 * @param {string[]} daemons
 * @param {() => Promise<void>} install
 */
export async function withoutStarting(daemons, install, policyPath = POLICY_PATH) {
  if (!existsSync(policyPath)) writeFileSync(policyPath, POLICY, { flag: 'wx', mode: 0o755 });
  try {
    const allowed = daemons.find(
      (name) => spawnSync(policyPath, [name, 'start']).status !== FORBIDDEN,
    );
    if (allowed) throw new Failure(`${policyPath} would let apt start ${allowed} as a service`);
    await install();
  } finally {
    // Known by its text, so that one left by a killed run goes too.
    if (readIfPresent(policyPath) === POLICY) rmSync(policyPath);
  }
}

/** @param {string} daemon */
async function disable(daemon) {
  if (isPackageInstalled(daemon)) {
    say(`disabling the ${daemon} service that came with the package`);
    await run(['update-rc.d', daemon, 'disable']);
  } else if (existsSync(`/usr/sbin/${daemon}`) || existsSync(`/usr/bin/${daemon}`)) {
    say(`${daemon} is half installed: the next apt command will finish that and START its service`);
  }
}

/** @param {string} name */
function isPackageInstalled(name) {
  return /^Status: .* installed$/m.test(outputOf(['dpkg-query', '--status', name]) ?? '');
}

/** @param {...string} args */
function aptGet(...args) {
  return run(['apt-get', '--yes', '--quiet', '-o', 'DPkg::Lock::Timeout=600', ...args], {
    env: { DEBIAN_FRONTEND: 'noninteractive' },
  });
}
