import type { Command } from 'commander';
import { checkTogether } from './gate-checks.js';
import { GROUPS, type Name } from './gate-settings.js';
import { addConfigOption, type Flags, optionFor, readSettings } from './gate-sources.js';

export function addGateCommand(program: Command): void {
  const command = program
    .command('gate')
    .description('stand in front of a site, and in a flood admit holders of tokens first');
  addConfigOption(command).helpOption('-h, --help');
  for (const [heading, settings] of Object.entries(GROUPS)) {
    for (const name of Object.keys(settings) as Name[]) {
      command.addOption(optionFor(name).helpGroup(heading));
    }
  }
  command.action(async (flags: Flags) => {
    const read = async () => checkTogether(await readSettings(flags));
    const given = await read();
    // Loaded here, so that the client commands start without the store's native code.
    const { runGate } = await import('./gate-run.js');
    await runGate(given, read);
  });
}
