/** `postern restart`: replaces a running gate without closing its port. */

import { fileURLToPath } from 'node:url';
import type { Command } from 'commander';
import { gatesIn, noGateIn } from '../gate/admin/client.js';
import { type Program, START_SECONDS } from '../gate/restart/messages.js';
import { findFolder, type GateFlags, withFolderOptions } from './find-gates.js';
import { print } from './terminal.js';

export function addRestartCommand(program: Command): void {
  withFolderOptions(program.command('restart'))
    .description('replace a running gate with this version and its settings, refusing nobody')
    .action(restart);
}

async function restart(flags: GateFlags): Promise<void> {
  const data = await findFolder(flags);
  const gates = (await gatesIn(data)).filter(({ about }) => !about?.isDraining);
  if (gates.length === 0) throw await noGateIn(data);
  const script = fileURLToPath(new URL('main.js', import.meta.url));
  const body = JSON.stringify({ node: process.execPath, script } satisfies Program);
  for (const { ask, about } of gates) {
    if (about && about.addresses === undefined) {
      throw new Error('this gate is too old to hand over its port: stop it and start it');
    }
    await ask({ method: 'POST', path: '/restart', body, seconds: START_SECONDS + 10 });
    print('restarted: the new gate serves, and the old one finishes its open requests');
  }
}
