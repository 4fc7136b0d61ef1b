/** Firefox's CPU time, read from outside: a page cannot see its compiler threads. Linux only. */

import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** `USER_HZ`, which Linux fixes at 100. */
const TICKS_PER_SECOND = 100;

interface Process {
  id: number;
  parent: number;
  ticks: number;
  command: string;
}

/** CPU seconds so far of the browser that uses `profile`, with all its child processes. */
export function firefoxCpuSeconds(profile: string): number {
  const all = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap(readProcess);
  const family = new Set(all.filter(({ command }) => command.includes(profile)));
  if (family.size === 0) throw new Error("Firefox's process was not found");
  for (const member of family) {
    for (const child of all.filter(({ parent }) => parent === member.id)) family.add(child);
  }
  return [...family].reduce((sum, { ticks }) => sum + ticks, 0) / TICKS_PER_SECOND;
}

/** Waits, for half a minute at most, until the browser has finished starting up. */
export async function untilIdle(profile: string): Promise<void> {
  for (let second = 0; second < 30; second++) {
    const before = firefoxCpuSeconds(profile);
    await sleep(1000);
    if (firefoxCpuSeconds(profile) - before < 0.03) return;
  }
}

function readProcess(id: string): Process[] {
  try {
    // The fields after the name, which may itself hold spaces: parent, then own and children's time.
    const fields = readFileSync(`/proc/${id}/stat`, 'latin1')
      .replace(/^.*\) /s, '')
      .split(' ')
      .map(Number);
    const ticks = fields.slice(11, 15).reduce((sum, part) => sum + part, 0);
    const command = readFileSync(`/proc/${id}/cmdline`, 'utf8');
    return [{ id: Number(id), parent: fields[1] ?? 0, ticks, command }];
  } catch {
    return [];
  }
}
