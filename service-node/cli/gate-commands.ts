/** The commands that read a gate's settings: `gate`, `check` and `torrc`. */

import { stat } from 'node:fs/promises';
import { type Command, Option } from 'commander';
import { escapeControls } from '../../sdk-ts/common/text.js';
import { invalid } from '../../sdk-ts/errors.js';
import { type Endpoint, formatEndpoint, loopbackAddress } from '../common/http/endpoint.js';
import { say } from '../common/log.js';
import { withoutTightening } from '../common/secret-file.js';
import type { Finding } from '../gate/checkup/plan.js';
import { checkTogether } from '../gate/settings/checks.js';
import {
  DEFAULTS,
  flagOf,
  GROUPS,
  type Name,
  SETTINGS,
  type Setting,
} from '../gate/settings/schema.js';
import { type Flags, readSettings } from '../gate/settings/sources.js';
import { frontsIn } from '../tor/service-folder.js';
import { controlLines, hasProofOfWork, serviceLines } from '../tor/service-lines.js';
import { torrcText } from '../tor/torrc-syntax.js';
import { print } from './terminal.js';

const USUAL_GATE: Endpoint = { host: '127.0.0.1', port: 8080 };
const USUAL_KEYS = '/var/lib/tor/postern';

const CONFIG_HELP = 'a TOML file of settings and rules; flags and POSTERN_* variables win over it';

export function addGateCommands(program: Command): void {
  withSettings(program.command('gate'))
    .description('stand in front of a site, and in a flood admit holders of tokens first')
    .action(async (flags: Flags) => {
      const read = async () => checkTogether(await readSettings(flags));
      // Loaded here, so that the client commands start without the store's native code.
      await (await import('../gate/run.js')).runGate(read);
    });
  const checking = program.command('check');
  withSettings(checking.option('--torrc <file>', "read tor's settings from this file"))
    .description("test a gate's settings, site, store and tor, and say what to mend")
    .action(check);
  program
    .command('torrc')
    .description('print the lines that make an existing tor send visitors to a gate')
    .addOption(optionFor('listen', "the gate's address (default: 127.0.0.1:8080)"))
    .addOption(optionFor('listenTls', "the gate's address for port 443"))
    .addOption(optionFor('onionKeys', `the HiddenServiceDir (default: ${USUAL_KEYS})`))
    .addOption(optionFor('torControl', 'also open this control port, for closing circuits'))
    .option('--config <file>', CONFIG_HELP)
    .action(printTorrc);
}

function withSettings(command: Command): Command {
  command.option('--config <file>', CONFIG_HELP).helpOption('-h, --help');
  for (const [heading, settings] of Object.entries(GROUPS)) {
    for (const name of Object.keys(settings) as Name[]) {
      command.addOption(optionFor(name).helpGroup(heading));
    }
  }
  return command;
}

function optionFor(name: Name, help = SETTINGS[name].help): Option {
  const { value, isList }: Setting = SETTINGS[name];
  const usual = Object.entries(DEFAULTS).find(([it]) => it === name)?.[1];
  const flags = value ? `${flagOf(name)} <${value}>` : flagOf(name);
  const suffix = usual === undefined || usual === false ? '' : ` (default: ${usual})`;
  const option = new Option(flags, help + suffix);
  const append = (text: string, earlier?: string): string =>
    earlier ? `${earlier},${text}` : text;
  return isList ? option.argParser(append) : option;
}

async function check({ torrc, ...flags }: Flags & { torrc?: string }): Promise<void> {
  const secretSettings = new Set<string>();
  const given = checkTogether(await withoutTightening(() => readSettings(flags), secretSettings));
  if (given.admin) loopbackAddress(given.admin.host);
  printFinding('settings', { level: 'ok', text: 'they are valid, and go together' });

  // Loaded here, so that the client commands start without the store's native code.
  const { checkUp } = await import('../gate/checkup/checkup.js');
  const { publishingSettings } = await import('../gate/publisher/open.js');
  const { ownKeysIn } = await import('../gate/checkup/name.js');
  const ownTor = given.onion ? { onionKeys: ownKeysIn(given.data) } : {};
  const plan = { ...given, torrc, secretSettings, publishing: publishingSettings(given, ownTor) };
  let failures = 0;
  for await (const finding of checkUp(plan)) {
    printFinding(finding.subject, finding);
    if (finding.level === 'fail') failures++;
  }
  if (failures > 0) throw new Error(`${failures} ${failures === 1 ? 'thing' : 'things'} to mend`);
}

function printFinding(subject: string, { level, text }: Finding): void {
  print(`${level.padEnd(6)}${subject.padEnd(10)}${escapeControls(text)}`);
}

async function printTorrc(flags: Flags): Promise<void> {
  const settings = await readSettings(flags);
  const { listenTls: tlsGate, onionKeys = USUAL_KEYS, torControl } = settings;
  const gate = settings.listen ?? (tlsGate ? undefined : USUAL_GATE);
  if ([gate, tlsGate].some((at) => at && 'port' in at && at.port === 0)) {
    throw invalid('tor needs a port other than 0');
  }
  if (gate && tlsGate && formatEndpoint(gate) === formatEndpoint(tlsGate)) {
    throw invalid('--listen and --listen-tls need an address each');
  }
  if ((await stat(onionKeys).catch(() => undefined))?.isFile()) {
    throw invalid(`${onionKeys} is a file: give --onion-keys the HiddenServiceDir of this tor`);
  }
  const isBackend = (await frontsIn(onionKeys)).length > 0;
  if (isBackend) say("this is an Onionbalance backend, where tor's proof of work does nothing");
  const proofOfWork = !isBackend && (await askForProofOfWork());

  // The gate usually runs as another user, in tor's group.
  const forGroup = torControl && 'path' in torControl ? ' GroupWritable RelaxDirModeCheck' : '';
  const lines = [
    '# For postern gate --proxy-protocol',
    ...(torControl ? [...controlLines(torControl, forGroup), 'CookieAuthFileGroupReadable 1'] : []),
    ...serviceLines({ keys: onionKeys, gate, tlsGate, proofOfWork, isBackend }),
  ];
  process.stdout.write(torrcText(lines));
}

async function askForProofOfWork(): Promise<boolean> {
  const hasIt = await hasProofOfWork().catch(() => {
    say('there is no tor here to ask: drop the PoW line if "tor --list-modules" lacks "pow: yes"');
    return true;
  });
  if (!hasIt) say('this tor has no proof of work, so a flood of introductions can stop it');
  return hasIt;
}
