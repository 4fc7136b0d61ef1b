import type { Command } from 'commander';
import { checkTogether } from '../gate/settings/checks.js';
import { addGateOptions, type Flags, readSettings } from '../gate/settings/sources.js';

export function addGateCommand(program: Command): void {
  const command = program
    .command('gate')
    .description('stand in front of a site, and in a flood admit holders of tokens first');
  addGateOptions(command);
  command.action(async (flags: Flags) => {
    const read = async () => checkTogether(await readSettings(flags));
    const given = await read();
    // Loaded here, so that the client commands start without the store's native code.
    const { runGate } = await import('../gate/run.js');
    await runGate(given, read);
  });
}
