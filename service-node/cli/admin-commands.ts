/** Commands that ask or tell a running gate, through its socket or its admin listener. */

import { Argument, type Command } from 'commander';
import { messageOf } from '../../sdk-ts/errors.js';
import { KEY_CLASSES } from '../../sdk-ts/wire/issuer-directory.js';
import { say } from '../common/log.js';
import type { Request } from '../gate/admin/client.js';
import { describeMode, keyLines, statusLines } from '../gate/admin/report.js';
import type { Keys } from '../gate/admin/routes.js';
import type { Status } from '../gate/admin/status.js';
import { MODES } from '../gate/policy/policy.js';
import { findGates, type GateFlags, withGateOptions } from './find-gates.js';
import { jsonLines, printEscaped } from './terminal.js';

type Flags = GateFlags & { json?: boolean };

/** New keys are first published to directories, over Tor. */
const ROTATION_SECONDS = 600;

export function addAdminCommands(program: Command): void {
  withGateOptions(program.command('status'))
    .description('show what a running gate is doing')
    .option('--json', 'print it as JSON')
    .action(async (flags: Flags) => {
      const status = await ask<Status>(flags, { method: 'GET', path: '/status' });
      printEscaped(flags.json ? jsonLines(status) : statusLines(status));
    });

  withGateOptions(program.command('mode'))
    .description("switch a running gate's mode")
    .addArgument(new Argument('<mode>', 'when to challenge').choices(MODES))
    .action(async (body: string, flags: Flags) => {
      const request = { method: 'PUT', path: '/mode', body } as const;
      const gates = await findGates(flags);
      // One gate that hangs must not keep the others from being switched.
      for (const outcome of await Promise.allSettled(gates.map((gate) => gate<Status>(request)))) {
        if (outcome.status === 'fulfilled') {
          printEscaped([describeMode(outcome.value)]);
        } else {
          say(messageOf(outcome.reason));
          process.exitCode = 1;
        }
      }
    });

  const keys = program.command('keys').description("list or replace a running gate's token keys");

  withGateOptions(keys.command('list'))
    .description('show the keys whose tokens are accepted')
    .option('--json', 'print them as JSON')
    .action(async (flags: Flags) => {
      const live = await ask<Keys>(flags, { method: 'GET', path: '/keys' });
      printEscaped(flags.json ? jsonLines(live) : keyLines(live));
    });

  withGateOptions(keys.command('rotate'))
    .description('replace the keys of one class, which voids all of its unspent tokens')
    .addArgument(new Argument('<class>', 'whose keys to replace').choices(KEY_CLASSES))
    .action(async (body: string, flags: Flags) => {
      const request = { path: '/keys/rotate', body, seconds: ROTATION_SECONDS };
      printEscaped(keyLines(await ask(flags, { method: 'POST', ...request })));
    });
}

async function ask<Answer>(flags: Flags, request: Request): Promise<Answer> {
  const [first, ...others] = await findGates(flags);
  // Gates that share a folder share their keys, so only the status differs between them.
  if (others.length > 0 && request.path === '/status') {
    say(`this is one of ${others.length + 1} gates on that folder: --admin names another`);
  }
  return first(request);
}
