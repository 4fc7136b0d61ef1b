/** Commands that ask or tell a running gate, through its admin listener. */

import { Argument, type Command, Option } from 'commander';
import { PosternError } from '../../sdk-ts/errors.js';
import { KEY_CLASSES } from '../../sdk-ts/wire/issuer-directory.js';
import { Keys, Status } from '../admin/answers.js';
import { askAdmin, type Question } from '../admin/client.js';
import { type Address, findAddress, secretFileIn } from '../admin/files.js';
import { describeMode, keyLines, statusLines } from '../admin/report.js';
import { MODES } from '../policy/policy.js';
import { address } from './arguments.js';
import { printable } from './terminal.js';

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
      const status = await ask(flags, { method: 'GET', path: '/status', schema: Status });
      print(flags.json ? jsonLines(status) : statusLines(status));
    });

  withGateOptions(program.command('mode'))
    .description("switch a running gate's mode")
    .addArgument(new Argument('<mode>', 'when to challenge').choices(MODES))
    .action(async (body: string, flags: Flags) => {
      const status = await ask(flags, { method: 'PUT', path: '/mode', body, schema: Status });
      print([describeMode(status)]);
    });

  const keys = program.command('keys').description("list or replace a running gate's token keys");

  withGateOptions(keys.command('list'))
    .description('show the keys whose tokens are accepted')
    .option('--json', 'print them as JSON')
    .action(async (flags: Flags) => {
      const live = await ask(flags, { method: 'GET', path: '/keys', schema: Keys });
      print(flags.json ? jsonLines(live) : keyLines(live));
    });

  withGateOptions(keys.command('rotate'))
    .description('replace the keys of one class, which voids all of its unspent tokens')
    .addArgument(new Argument('<class>', 'whose keys to replace').choices(KEY_CLASSES))
    .action(async (body: string, flags: Flags) => {
      const question = { path: '/keys/rotate', body, schema: Keys, seconds: ROTATION_SECONDS };
      print(keyLines(await ask(flags, { method: 'POST', ...question })));
    });
}

function withGateOptions(command: Command): Command {
  return command
    .addOption(new Option('--data <folder>', "the gate's data folder").env('POSTERN_DATA'))
    .option('--admin <host:port>', 'its admin listener (default: as noted in that folder)', address)
    .option('--admin-secret-file <file>', '(default: "admin-secret" in that folder)');
}

async function ask<Answer>(flags: Flags, question: Question<Answer>): Promise<Answer> {
  const data = (): string => {
    if (flags.data) return flags.data;
    const advice = 'name the gate with --data, or with both --admin and --admin-secret-file';
    throw new PosternError('invalid-argument', advice);
  };
  const secretFile = flags.adminSecretFile ?? secretFileIn(data());
  const listener = flags.admin ?? (await findAddress(data()));
  return askAdmin(listener, secretFile, question);
}

function jsonLines(value: unknown): string[] {
  return JSON.stringify(value, null, 2).split('\n');
}

function print(lines: string[]): void {
  process.stdout.write(`${lines.map(printable).join('\n')}\n`);
}
