// A Linux host for a test: a root whose changes go to a scratch layer, with its own mounts and
// processes. It shares the test's network, and so reaches the private Tor network and nothing else.

import { execFile, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmdirSync } from 'node:fs';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { networkInterfaces, tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { expect } from '@playwright/test';

const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
const UNSHARE = 'unshare --mount --pid --ipc --uts --cgroup --fork --kill-child';
/** With these, or a writable /proc/sys, systemd would set up the real host as it boots. */
const WITHHELD = '-sys_time,-sys_module,-sys_boot,-sys_rawio,-syslog,-mac_admin,-audit_control';

const ENTER = `
cd "$FOLDER"
# A layer may not lie within the one below it.
if [ "$LOWER" = / ]; then mount -t tmpfs layers . && cd "$FOLDER"; fi
mkdir -p upper work root
mount -t overlay root -o "lowerdir=$LOWER,upperdir=upper,workdir=work" root
cd root
mount -t proc proc proc
mount -o bind,ro proc/sys proc/sys
mount -t sysfs -o ro sys sys
if [ -n "$CGROUP" ]; then mount -t cgroup2 cgroup sys/fs/cgroup; fi
mount -t tmpfs -o mode=755 run run
mount -t tmpfs -o mode=755 dev dev
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty dev
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666 pts dev/pts
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
printf '%s' "$SHARED" | while read -r from && read -r to; do
  if [ -d "$from" ]; then mkdir -p ".$to"; else rm -f ".$to" && touch ".$to"; fi
  mount -o bind,ro "$from" ".$to"
done
mount --move . /
echo entered
exec chroot . env -i container=test PATH="$PATH" setpriv --bounding-set=${WITHHELD} sh -c "$INIT" >/dev/null
`;

/** Why no machine can run here, if none can. */
export function obstacleToMachines() {
  if (process.getuid?.() !== 0) return 'it takes root';
  if (Object.keys(networkInterfaces()).some((name) => name !== 'lo')) {
    return 'it takes a network with only loopback, which npm run e2e gives it';
  }
  if (spawnSync('sh', ['-c', `${UNSHARE} true`]).status !== 0) return 'it takes namespaces';
  return undefined;
}

export class Machine {
  #options;
  #folder;
  #child;
  #closed;
  #cgroup;

  /** `shared` maps paths inside to ours. Without systemd, the first process only sleeps. */
  static async boot(root, { systemd = false, shared = {} } = {}) {
    const obstacle = obstacleToMachines();
    if (obstacle) throw new Error(`cannot run a machine: ${obstacle}`);
    const machine = new Machine();
    machine.#options = { root, shared };
    machine.#folder = await mkdtemp(join(tmpdir(), 'postern-machine-'));
    await machine.powerOn({ systemd });
    return machine;
  }

  async powerOn({ systemd }) {
    const { root, shared } = this.#options;
    this.#cgroup = systemd ? join(ownCgroup(), basename(this.#folder)) : undefined;
    if (this.#cgroup) await mkdir(this.#cgroup);
    const env = {
      PATH,
      ENTER,
      FOLDER: this.#folder,
      LOWER: root,
      CGROUP: this.#cgroup ?? '',
      SHARED: Object.entries(shared)
        .map(([to, from]) => `${from}\n${to}\n`)
        .join(''),
      // Its credentials need mounts that are shared within the machine.
      INIT: systemd ? 'mount --make-rshared / && exec /lib/systemd/systemd' : 'exec sleep infinity',
    };
    const script = `if [ -n "$CGROUP" ]; then echo $$ >"$CGROUP/cgroup.procs"; fi
      exec setpriv --pdeathsig KILL ${UNSHARE} sh -ec "$ENTER"`;
    this.#child = spawn('sh', ['-ec', script], { env, stdio: ['ignore', 'pipe', 'pipe'] });
    let errors = '';
    this.#child.stderr.on('data', (text) => {
      errors += text;
    });
    this.#closed = once(this.#child, 'close');
    const [first] = await Promise.race([once(this.#child.stdout, 'data'), this.#closed]);
    if (!String(first).includes('entered')) throw new Error(`the machine did not start: ${errors}`);
    if (!systemd) return;
    const state = async () => (await this.try('systemctl is-system-running')).stdout;
    await expect.poll(state).toMatch(/^(running|degraded)/);
  }

  /** Kills every process at once. The files stay. */
  async powerOff() {
    this.#child.kill('SIGKILL');
    await this.#closed;
    if (this.#cgroup) await expect(async () => removeCgroup(this.#cgroup)).toPass();
  }

  async close() {
    await this.powerOff();
    await rm(this.#folder, { recursive: true, force: true });
  }

  /** Resolves to the status and both streams of a script that root runs. */
  try(script, input = '') {
    const own = `/proc/${this.#child.pid}/ns`;
    const spaces = { mount: 'mnt', pid: 'pid_for_children', ipc: 'ipc', cgroup: 'cgroup' };
    const flags = Object.entries(spaces).map(([flag, name]) => `--${flag}=${own}/${name}`);
    const env = { PATH, HOME: '/root', DEBIAN_FRONTEND: 'noninteractive' };
    const args = [...flags, 'bash', '--norc', '-euo', 'pipefail', '-c', `cd; ${script}`];
    return new Promise((resolve) => {
      const done = (error, stdout, stderr) =>
        resolve({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr });
      const { stdin } = execFile('nsenter', args, { env, maxBuffer: 2 ** 26 }, done);
      stdin.on('error', () => {}).end(input);
    });
  }

  /** Resolves to its standard output, and rejects if it fails. */
  async run(script, input) {
    const { status, stdout, stderr } = await this.try(script, input);
    if (status !== 0) throw new Error(`${script}\nexited with ${status}:\n${stdout}${stderr}`);
    return stdout;
  }

  read(path) {
    return this.run(`cat '${path}'`);
  }

  write(path, text) {
    return this.run(`mkdir -p "$(dirname '${path}')"; cat >'${path}'`, text);
  }

  /** A line for each entry in these folders, with its kind, mode, owner, target and digest. */
  async tree(folders, ...leftOut) {
    const pruned = leftOut.map((path) => `-path '${path}' -prune -o`).join(' ');
    const find = `find ${folders} -xdev ${pruned}`;
    const listing = await this.run(
      `${find} -printf '%p %y %m %U:%G %l\\n'; ${find} -type f -exec md5sum --tag {} +`,
    );
    return listing
      .replace(/^MD5 \((.*)\) =/gm, '$1')
      .trim()
      .split('\n');
  }
}

/** The lines that are in only one of two trees. */
export function differences(before, after) {
  const [old, now] = [new Set(before), new Set(after)];
  return [
    ...before.filter((line) => !now.has(line)).map((line) => `- ${line}`),
    ...after.filter((line) => !old.has(line)).map((line) => `+ ${line}`),
  ];
}

function ownCgroup() {
  const top = ['/sys/fs/cgroup/unified', '/sys/fs/cgroup'].find(existsSync);
  return join(top, /^0::(.*)$/m.exec(readFileSync('/proc/self/cgroup', 'utf8'))[1]);
}

function removeCgroup(folder) {
  if (!existsSync(folder)) return;
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) removeCgroup(join(folder, entry.name));
  }
  rmdirSync(folder);
}
