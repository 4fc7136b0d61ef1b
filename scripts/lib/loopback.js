import { isRoot, outputOf, run } from './programs.js';
import { say } from './script.js';

const RAISE_LOOPBACK = ['sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];

// Others become root in a user namespace to raise the interface, then themselves again: a daemon
// that believes it is root tries to switch to a user that the namespace does not have.
const ISOLATE = isRoot
  ? ['unshare', '--net', ...RAISE_LOOPBACK]
  : [
      ...['unshare', '--net', '--map-root-user', ...RAISE_LOOPBACK],
      ...['unshare', `--map-user=${process.getuid?.()}`, `--map-group=${process.getgid?.()}`],
    ];

/**
 * Runs a command where loopback is the only network, so that no browser or tor that it starts can
 * reach out. Where the system does not allow that, says so and runs it as it is.
 * @param {string[]} command
 * @param {Parameters<typeof run>[1]} [options]
 */
export function runOnLoopback(command, options) {
  if (outputOf([...ISOLATE, 'true']) !== undefined) return run([...ISOLATE, ...command], options);
  say('no loopback-only network namespace here (it takes Linux, unshare, ip and permission);');
  say('only their own settings keep the programs under test off the network');
  return run(command, options);
}
