#!/usr/bin/env node
/** The `postern` command. Exits with 0 on success, 1 on failure and 2 on wrong usage; `drill` has more. */

import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { messageOf, PosternError } from '../../sdk-ts/errors.js';
import { say } from '../common/log.js';

/** By the names of the commands that each adds. */
const COMMANDS: Record<string, () => Promise<(program: Command) => void>> = {
  demo: async () => (await import('./demo-command.js')).addDemoCommand,
  setup: async () => (await import('./setup-command.js')).addSetupCommand,
  'gate check torrc': async () => (await import('./gate-commands.js')).addGateCommands,
  drill: async () => (await import('./drill-command.js')).addDrillCommand,
  'status mode keys': async () => (await import('./admin-commands.js')).addAdminCommands,
  restart: async () => (await import('./restart-command.js')).addRestartCommand,
  access: async () => (await import('./access-commands.js')).addAccessCommands,
  fetch: async () => (await import('./fetch-command.js')).addFetchCommand,
  'tokens pass': async () => (await import('./token-commands.js')).addTokenCommands,
  directory: async () => (await import('./directory-command.js')).addDirectoryCommand,
  ring: async () => (await import('./ring-commands.js')).addRingCommands,
  'publish lookup': async () => (await import('./lookup-commands.js')).addLookupCommands,
  certify: async () => (await import('./certify-command.js')).addCertifyCommand,
  proxy: async () => (await import('./proxy-command.js')).addProxyCommand,
  relay: async () => (await import('./relay-commands.js')).addRelayCommands,
};

const { version }: { version: string } = createRequire(import.meta.url)('postern/package.json');

const program = new Command('postern')
  .description('Keeps an onion site open during a flood, with anonymous tokens.')
  .version(version)
  .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, 'postern:')) })
  .showHelpAfterError('(--help shows the usage)')
  .exitOverride();

// Only the module of the command that is named is loaded. Help and mistakes need them all.
const named = Object.entries(COMMANDS).filter(([names]) =>
  names.split(' ').includes(process.argv[2] ?? ''),
);
for (const [, load] of named.length > 0 ? named : Object.entries(COMMANDS)) (await load())(program);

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
