/** A small file system of the test's own, which can be filled or made read-only. */

import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { scratchFolder } from './folder.js';

const UNSHARE = process.getuid?.() === 0 ? ['--mount'] : ['--mount', '--map-root-user'];

/** For `describe.skipIf`. */
export const cannotMount =
  spawnSync('unshare', [...UNSHARE, 'mount', '-t', 'tmpfs', 'disk', tmpdir()]).status !== 0;

/** It is mounted in a shell's own namespace, and so goes away with that shell. */
export async function smallDisk() {
  const point = scratchFolder();
  const shell = spawn('unshare', [...UNSHARE, 'sh']);
  onTestFinished(() => void shell.stdin.end());
  async function mount(options) {
    shell.stdin.write(`mount -t tmpfs -o ${options} disk '${point}'; echo $?\n`);
    const [status] = await once(shell.stdout, 'data');
    if (Number(status) !== 0) throw new Error(`cannot mount with ${options}`);
  }
  await mount('size=2m,nr_inodes=64');
  const path = `/proc/${shell.pid}/root${point}`;
  const filler = (count) => join(path, `filler-${count}`);
  return {
    path,
    fillBlocks: () => untilFull(() => appendFileSync(filler(0), Buffer.alloc(4096))),
    fillInodes: () => untilFull((count) => writeFileSync(filler(count), '', { flag: 'a' })),
    free() {
      for (let count = 0; count < 64; count++) rmSync(filler(count), { force: true });
    },
    freeze: () => mount('remount,ro'),
  };
}

function untilFull(write) {
  try {
    for (let count = 0; ; count++) write(count);
  } catch (error) {
    if (error.code !== 'ENOSPC') throw error;
  }
}
