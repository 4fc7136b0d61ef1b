import type { Command } from 'commander';
import type { Endpoint } from '../common/http/endpoint.js';
import {
  addConfigOption,
  type Flags,
  optionFor,
  readSettings,
  usageError,
} from '../gate/settings/sources.js';
import { controlLines, hasProofOfWork, serviceLines } from '../tor/service-lines.js';
import { torrcText } from '../tor/torrc-syntax.js';
import { say } from './terminal.js';

const USUAL_GATE: Endpoint = { host: '127.0.0.1', port: 8080 };
const USUAL_KEYS = '/var/lib/tor/postern';

export function addTorrcCommand(program: Command): void {
  const command = program
    .command('torrc')
    .description('print the lines that make an existing tor send visitors to a gate')
    .addOption(optionFor('listen', "the gate's address (default: 127.0.0.1:8080)"))
    .addOption(optionFor('onionKeys', `the HiddenServiceDir (default: ${USUAL_KEYS})`))
    .addOption(optionFor('torControl', 'also open this control port, for closing circuits'));
  addConfigOption(command).action(run);
}

async function run(flags: Flags): Promise<void> {
  const { listen = USUAL_GATE, onionKeys = USUAL_KEYS, torControl } = await readSettings(flags);
  if ('port' in listen && listen.port === 0) throw usageError('tor needs a port other than 0');
  const proofOfWork = await hasProofOfWork().catch(() => {
    say('there is no tor here to ask: drop the PoW line if "tor --list-modules" lacks "pow: yes"');
    return true;
  });
  if (!proofOfWork) say('this tor has no proof of work, so a flood of introductions can stop it');

  // The gate usually runs as another user, in tor's group.
  const forGroup = torControl && 'path' in torControl ? ' GroupWritable RelaxDirModeCheck' : '';
  const lines = [
    '# For postern gate --proxy-protocol',
    ...(torControl ? [...controlLines(torControl, forGroup), 'CookieAuthFileGroupReadable 1'] : []),
    ...serviceLines({ keys: onionKeys, gate: listen, proofOfWork }),
  ];
  process.stdout.write(torrcText(lines));
}
