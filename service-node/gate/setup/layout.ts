/** Where the gates of a host keep things. A gate is named after its unit: `postern` or `postern@NAME`. */

import { readdir } from 'node:fs/promises';
import { basename } from 'node:path';
import { ignoring } from '../../common/errors.js';

export const USER = 'postern';
export const FIRST_GATE = 'postern';
export const GATE_NAME = /^postern(@[\w-]+)?$/;
export const UNIT_FOLDER = '/etc/systemd/system';
/** Only root may write here, since `--undo` acts on what a record says. */
export const RECORD_FOLDER = '/var/lib/postern-setup';

export function placesOf(gate: string): Record<'settings' | 'data' | 'logs', string> {
  const [, instance] = gate.split('@');
  const folder = gate.replace('@', '-');
  return {
    settings: instance === undefined ? '/etc/postern.toml' : `/etc/postern/${instance}.toml`,
    data: `/var/lib/${folder}`,
    logs: `/var/log/${folder}`,
  };
}

/** Those that may have a settings file. */
export async function possibleGates(): Promise<string[]> {
  const files = (await readdir('/etc/postern').catch(ignoring('ENOENT', 'ENOTDIR'))) ?? [];
  const further = files.filter((it) => it.endsWith('.toml')).map((it) => basename(it, '.toml'));
  return [FIRST_GATE, ...further.map((it) => `postern@${it}`)].filter((it) => GATE_NAME.test(it));
}

/** Names for the gate of the service in `keys`, best first. */
export function* namesFor(keys: string): Generator<string, never> {
  yield FIRST_GATE;
  // Every user of the host can list its units, and should not learn an address there.
  const words = basename(keys)
    .replace(/[a-z2-7]{56}(\.onion)?/gi, '')
    .match(/\w+/g) ?? ['site'];
  const stem = `postern@${words.join('-').slice(0, 40)}`;
  if (placesOf(stem).data !== RECORD_FOLDER) yield stem;
  for (let count = 2; ; count++) yield `${stem}-${count}`;
}
