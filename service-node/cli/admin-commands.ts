/** Commands that ask or tell a running gate, through its socket or its admin listener. */

import { Argument, type Command, Option } from 'commander';
import { invalid, messageOf } from '../../sdk-ts/errors.js';
import type { Address } from '../../sdk-ts/net/address.js';
import { KEY_CLASSES } from '../../sdk-ts/wire/issuer-directory.js';
import { say } from '../common/log.js';
import { address } from '../common/values.js';
import {
  type Ask,
  gatesIn,
  noGateIn,
  type Request,
  throughListener,
} from '../gate/admin/client.js';
import { secretFileIn } from '../gate/admin/files.js';
import { describeMode, keyLines, statusLines } from '../gate/admin/report.js';
import type { Keys } from '../gate/admin/routes.js';
import type { Status } from '../gate/admin/status.js';
import { MODES } from '../gate/policy/policy.js';
import { jsonLines, printEscaped } from './terminal.js';

interface Flags {
  data?: string;
  admin?: Address;
  adminSecretFile?: string;
  json?: boolean;
}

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

function withGateOptions(command: Command): Command {
  const adminHelp = 'its admin listener, in place of the socket in that folder';
  return command
    .addOption(new Option('--data <folder>', "the gate's data folder").env('POSTERN_DATA'))
    .option('--admin <host:port>', adminHelp, address)
    .option('--admin-secret-file <file>', 'for --admin (default: "admin-secret" in that folder)');
}

/** The gate that `--admin` names, or else all that run from the data folder. */
async function findGates({ data, admin, adminSecretFile }: Flags): Promise<[Ask, ...Ask[]]> {
  const secretFile = adminSecretFile ?? (data && secretFileIn(data));
  if (admin && secretFile) return [throughListener(admin, secretFile)];
  if (!data) {
    throw invalid('name the gate with --data, or with both --admin and --admin-secret-file');
  }
  const [first, ...others] = (await gatesIn(data)).map(({ ask }) => ask);
  if (first === undefined) throw await noGateIn(data);
  return [first, ...others];
}

async function ask<Answer>(flags: Flags, request: Request): Promise<Answer> {
  const [first, ...others] = await findGates(flags);
  // Gates that share a folder share their keys, so only the status differs between them.
  if (others.length > 0 && request.path === '/status') {
    say(`this is one of ${others.length + 1} gates on that folder: --admin names another`);
  }
  return first(request);
}
