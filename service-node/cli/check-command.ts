import type { Command } from 'commander';
import { loopbackAddress } from '../common/http/loopback.js';
import { withoutTightening } from '../common/secret-file.js';
import type { Finding } from '../gate/checkup/finding.js';
import { publishingSettings } from '../gate/publishing.js';
import { checkTogether } from '../gate/settings/checks.js';
import { addGateOptions, type Flags, readSettings, usageError } from '../gate/settings/sources.js';
import { withoutControls } from './terminal.js';

export function addCheckCommand(program: Command): void {
  const command = program
    .command('check')
    .description("test a gate's settings, site, store and tor, and say what to mend")
    .option('--torrc <file>', "read tor's settings from this file");
  addGateOptions(command);
  command.action(run);
}

async function run({ torrc, ...flags }: Flags & { torrc?: string }): Promise<void> {
  const secretSettings = new Set<string>();
  const given = checkTogether(await withoutTightening(() => readSettings(flags), secretSettings));
  if (given.admin) loopbackAddress(given.admin.host);
  if (torrc !== undefined && !given.listen) throw usageError('--torrc has no use without --listen');
  print('settings', { level: 'ok', text: 'they are valid, and go together' });

  // Loaded here, so that the client commands start without the store's native code.
  const { checkUp } = await import('../gate/checkup/checkup.js');
  const plan = { ...given, torrc, secretSettings, publishing: publishingSettings(given, {}) };
  let failures = 0;
  for await (const finding of checkUp(plan)) {
    print(finding.subject, finding);
    if (finding.level === 'fail') failures++;
  }
  if (failures > 0) throw new Error(`${failures} ${failures === 1 ? 'thing' : 'things'} to mend`);
}

function print(subject: string, { level, text }: Finding): void {
  process.stdout.write(`${level.padEnd(6)}${subject.padEnd(10)}${withoutControls(text)}\n`);
}
