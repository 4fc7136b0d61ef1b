/** The texts of a gate's settings file and units. */

import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Endpoint, formatEndpoint } from '../../common/http/endpoint.js';
import type { Command } from './commands.js';
import type { NewFile } from './files.js';
import { FIRST_GATE, placesOf, UNIT_FOLDER } from './layout.js';
import type { Launch } from './record.js';

// Relative to the built file, in dist/service-node/gate/setup.
const PACKAGE = new URL('../../../../', import.meta.url);
export const MAIN = fileURLToPath(new URL('dist/service-node/cli/main.js', PACKAGE));

const HEADING =
  '# Written by `postern setup`. Its --undo removes this file, unless you have changed it.';

export function gateCommand(gate: string): Command {
  return [process.execPath, MAIN, 'gate', '--config', placesOf(gate).settings];
}

/** Closed to other users, who need not learn the onion address. */
export function settingsFile(
  gate: string,
  settings: Record<string, string | boolean | undefined>,
): NewFile {
  const lines = Object.entries(settings)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
  return { path: placesOf(gate).settings, text: textOf(lines), mode: 0o640 };
}

export interface UnitNeeds extends Pick<Launch, 'groups' | 'variables'> {
  /** Whether systemd lacks the service, as after an install from the archive or with npm. */
  isMissing: boolean;
  /** Those that systemd holds for the gate. */
  listeners: Endpoint[];
  /** The addresses besides loopback that the gate connects to. Undefined if they are not known. */
  peers: string[] | undefined;
  /** The files and sockets that it opens. */
  paths: string[];
}

export async function unitFiles(gate: string, needs: UnitNeeds): Promise<NewFile[]> {
  const file = (name: string, text: string): NewFile => ({
    path: `${UNIT_FOLDER}/${name}`,
    text,
    mode: 0o644,
  });
  return [
    ...(needs.isMissing ? [file(`${gate}.service`, await serviceText(gate))] : []),
    file(`${gate}.service.d/setup.conf`, dropInText(gate, needs)),
    ...(needs.listeners.length > 0 ? [file(`${gate}.socket`, socketText(needs))] : []),
  ];
}

/** The packaged unit, for this copy of the program. Each gate has its own, so none outlives its use. */
async function serviceText(gate: string): Promise<string> {
  const name = gate === FIRST_GATE ? 'postern.service' : 'postern@.service';
  const unit = await readFile(new URL(`examples/${name}`, PACKAGE), 'utf8');
  const command = gateCommand(gate).map((word) => quoted(word).replaceAll('$', '$$$$'));
  const body = unit
    .slice(unit.indexOf('[Unit]'))
    .replace(/^(#.*\n)*ExecStart=.*/m, () => `ExecStart=${command.join(' ')}`);
  return textOf([body.trimEnd()]);
}

function dropInText(gate: string, needs: UnitNeeds): string {
  const { listeners, peers, paths, groups, variables } = needs;
  const isUnder = (...folders: string[]): boolean =>
    paths.some((path) => folders.some((folder) => `${dirname(path)}/`.startsWith(`${folder}/`)));
  const fence = [
    "# The gate cannot reach out, and so cannot give the host's address away. Add the address of a",
    '# store on another host. With `onion = true`, remove both lines.',
    'IPAddressDeny=any',
    `IPAddressAllow=${['localhost', ...(peers ?? [])].join(' ')}`,
  ];
  return textOf([
    ...(listeners.length > 0 ? ['[Unit]', `Requires=${gate}.socket`, ''] : []),
    '[Service]',
    ...(peers ? fence : []),
    ...(groups.length > 0 ? [`SupplementaryGroups=${groups.join(' ')}`] : []),
    ...Object.entries(variables).map(
      ([name, value]) => `Environment=${quoted(`${name}=${value}`)}`,
    ),
    ...(isUnder('/home', '/root', '/run/user') ? ['ProtectHome=read-only'] : []),
    ...(isUnder('/tmp', '/var/tmp') ? ['PrivateTmp=no'] : []),
  ]);
}

function socketText({ listeners }: UnitNeeds): string {
  return textOf([
    '[Unit]',
    "Description=Postern gate's port, which stays open while the gate restarts",
    '',
    '[Socket]',
    '# The same as `listen` and `listen-tls` in the settings.',
    ...listeners.map((at) => `ListenStream=${formatEndpoint(at)}`),
    'Backlog=4096',
    '',
    '[Install]',
    'WantedBy=sockets.target',
  ]);
}

/** As systemd.syntax(7) has it. */
function quoted(word: string): string {
  return /^[\w/.@=-]+$/.test(word) ? word : JSON.stringify(word).replaceAll('%', '%%');
}

function textOf(lines: string[]): string {
  return `${[HEADING, '', ...lines].join('\n')}\n`;
}
