#!/usr/bin/env node
/** The `postern` command. Exits with 0 on success, 1 on failure and 2 on wrong usage. */

import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { messageOf, PosternError } from '../../sdk-ts/errors.js';
import { say } from '../common/log.js';
import { addAdminCommands } from './admin-commands.js';
import { addCertifyCommand } from './certify-command.js';
import { addDemoCommand } from './demo-command.js';
import { addDirectoryCommand } from './directory-command.js';
import { addFetchCommand } from './fetch-command.js';
import { addGateCommands } from './gate-commands.js';
import { addLookupCommands } from './lookup-commands.js';
import { addProxyCommand } from './proxy-command.js';
import { addRelayCommands } from './relay-commands.js';
import { addRingCommands } from './ring-commands.js';
import { addTokenCommands } from './token-commands.js';

const { version }: { version: string } = createRequire(import.meta.url)('postern/package.json');

const program = new Command('postern')
  .description('Keeps an onion site open during a flood, with anonymous tokens.')
  .version(version)
  .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, 'postern:')) })
  .showHelpAfterError('(--help shows the usage)')
  .exitOverride();

addDemoCommand(program);
addGateCommands(program);
addAdminCommands(program);
addFetchCommand(program);
addTokenCommands(program);
addDirectoryCommand(program);
addRingCommands(program);
addLookupCommands(program);
addCertifyCommand(program);
addProxyCommand(program);
addRelayCommands(program);

// A reader such as `head` may close the pipe early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') say(`cannot write the result: ${error.message}`);
  process.exit(error.code === 'EPIPE' ? 0 : 1);
});
// A log on a full disk or a closed pipe is no reason to stop serving.
process.stderr.on('error', () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    const code = error instanceof PosternError ? error.code : undefined;
    say(`${messageOf(error)}${code === 'needs-proxy' ? ', with --socks' : ''}`);
    process.exitCode = code === 'invalid-argument' || code === 'invalid-address' ? 2 : 1;
  }
}
