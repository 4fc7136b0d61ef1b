import { existsSync } from 'node:fs';
import { listFiles } from '../lib/files.js';
import { isOnPath } from '../lib/programs.js';
import { Failure, failureOf, isCi, say, shout } from '../lib/script.js';
import { aptInstall, canUseApt } from './apt.js';
import { setUpPrometheus } from './prometheus.js';

/** Each comes in the Debian package of the same name. */
export const TEST_PROGRAMS = [
  'tor',
  'firefox-esr',
  'chromium',
  'redis-server',
  'nginx',
  'caddy',
  'valgrind',
  'git',
  'curl',
  'w3m',
  'lynx',
  'links',
  'prometheus',
];

/**
 * Runs `job` once `programs` are installed, where we may install them. Any still missing are named
 * before and after it; under CI they are a failure.
 * @param {string[]} programs
 * @param {() => Promise<void>} job
 */
export async function withSystemPrograms(programs, job) {
  if (programs.includes('prometheus')) await setUpPrometheus();
  const findMissing = () => programs.filter((name) => !isOnPath(name));
  const packages = [...findMissing().filter((name) => name !== 'prometheus'), ...missingSupport()];
  if (packages.length > 0 && canUseApt()) {
    const failure = await failureOf(() => aptInstall(packages));
    if (failure) say(`could not install system programs: ${failure.message}`);
  }

  const missing = findMissing();
  if (missing.length === 0) return job();
  const warning = [
    `MISSING: ${missing.join(', ')}. Whatever needs one of these is skipped.`,
    `On Debian: sudo apt install ${missing.join(' ')}`,
    'Debian also starts tor, Redis, nginx, Caddy and Prometheus as services; those can be stopped and disabled.',
  ];
  shout(warning);
  try {
    await job();
  } finally {
    shout(warning);
  }
  if (isCi()) throw new Failure(`under CI nothing may be missing: ${missing.join(', ')}`);
}

/** Packages for the loopback-only network, for the nginx example, for test certificates, and for text in screenshots. */
function missingSupport() {
  const present = {
    iproute2: isOnPath('ip'),
    'util-linux': isOnPath('unshare'),
    'libnginx-mod-http-headers-more-filter': existsSync(
      '/usr/lib/nginx/modules/ngx_http_headers_more_filter_module.so',
    ),
    openssl: isOnPath('openssl'),
    'fonts-dejavu-core': listFiles('/usr/share/fonts').some((file) => /\.[ot]tf$/.test(file)),
  };
  return Object.entries(present).flatMap(([name, isPresent]) => (isPresent ? [] : [name]));
}
