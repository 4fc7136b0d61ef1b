/** The running processes, from /proc. */

import { existsSync } from 'node:fs';
import { readdir, readFile, readlink, stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { codeOf } from '../../common/errors.js';
import { type Account, outputOf } from './commands.js';

export interface Process extends Account {
  pid: number;
  parent: number;
  /** Beginning with the program. */
  args: string[];
}

const SETUID_OR_SETGID = 0o6000;

export async function listProcesses(): Promise<Process[]> {
  if (!existsSync('/proc/self/status')) {
    throw new Error('there is no /proc in which to find tor. Run: mount -t proc proc /proc');
  }
  const found: Process[] = [];
  for (const name of await readdir('/proc')) {
    const running = /^\d+$/.test(name) ? await readProcess(Number(name)) : undefined;
    if (running) found.push(running);
  }
  return found;
}

/** Undefined once it has ended, even if no parent has collected it. */
export async function readProcess(pid: number): Promise<Process | undefined> {
  const read = (name: string) => readFile(`/proc/${pid}/${name}`, 'utf8').catch(() => '');
  const [status, commandLine] = await Promise.all([read('status'), read('cmdline')]);
  const numbers = (field: string): number[] =>
    new RegExp(`^${field}:.*`, 'm').exec(status)?.[0].match(/\d+/g)?.map(Number) ?? [];
  const [[uid], [gid], [parent = 0]] = [numbers('Uid'), numbers('Gid'), numbers('PPid')];
  if (commandLine === '' || uid === undefined || gid === undefined) return undefined;
  const args = commandLine.replace(/\0$/, '').split('\0');
  return { pid, parent, uid, gid, groups: numbers('Groups'), args };
}

/**
 * What to run as its user, to run that program again. Undefined if another user may have chosen
 * its arguments: a waiting `sudo` is root's, under any name that its caller gave it.
 */
export async function programOf(
  { pid, uid, args: [name = ''] }: Process,
  base: string,
): Promise<string | undefined> {
  const exe = `/proc/${pid}/exe`;
  const [file, path] = await Promise.all([stat(exe), readlink(exe)]).catch(() => []);
  if (file && file.mode & SETUID_OR_SETGID) return undefined;
  if (uid !== 0) return name.includes('/') ? resolve(base, name) : name;
  // Root runs only what the kernel names or, where it may not look, what is on its own PATH.
  return path?.replace(/ \(deleted\)$/, '') ?? basename(name);
}

/** False for a process in a container or a chroot, to which that path is another file. */
export async function seesOur({ pid }: Process, path: string): Promise<boolean> {
  try {
    const ours = await stat(path);
    // Root in a container may not look, but there it sees no other container's processes either.
    const theirs = await stat(`/proc/${pid}/root${path}`).catch((error: unknown) => {
      if (codeOf(error) === 'EACCES') return ours;
      throw error;
    });
    return ours.dev === theirs.dev && ours.ino === theirs.ino;
  } catch {
    return false;
  }
}

/** Its `HOME`. Where root may not read that, as in a container, its user's home folder. */
export async function homeOf({ pid, uid }: Process): Promise<string | undefined> {
  const variables = await readFile(`/proc/${pid}/environ`, 'utf8').catch(() => undefined);
  if (variables === undefined)
    return (await outputOf(['getent', 'passwd', `${uid}`]))?.split(':')[5];
  return variables
    .split('\0')
    .find((it) => it.startsWith('HOME='))
    ?.slice('HOME='.length);
}
