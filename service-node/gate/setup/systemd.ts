/** Questions to systemd. */

import { readFile } from 'node:fs/promises';
import { outputOf } from './commands.js';

/** False in a chroot too, where `systemctl` succeeds and does nothing. */
export async function hasSystemd(): Promise<boolean> {
  return (await outputOf(['systemctl', 'show', '--property=Version']))?.includes('=') ?? false;
}

/** Empty without systemd. */
export async function propertyOf(unit: string, name: string): Promise<string> {
  const value = await outputOf(['systemctl', 'show', '--value', `--property=${name}`, unit]);
  return value?.trim() ?? '';
}

/** The service whose main process this is. */
export async function unitOf(pid: number): Promise<string | undefined> {
  const groups = await readFile(`/proc/${pid}/cgroup`, 'utf8').catch(() => '');
  const [, unit] = /\/(\w[^/\n]*\.service)$/m.exec(groups) ?? [];
  return unit && (await propertyOf(unit, 'MainPID')) === String(pid) ? unit : undefined;
}
