/** Reads tor's settings, from a torrc or from a running tor. It never changes them. */

import { existsSync, statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { parseTextFile } from '../common/text-file.js';
import type { TorControl } from './control.js';
import { unquote } from './torrc-syntax.js';

/** The key is in lower case, since tor ignores case. */
export type TorSetting = [key: string, value: string];

const MAX_TORRC_BYTES = 1024 * 1024;
const MAX_FILES = 256;

/** The lines of a running tor's onion services, in their order. */
export async function askServiceSettings(control: TorControl): Promise<TorSetting[]> {
  return (await control.command('GETCONF HiddenServiceOptions')).map(({ text }) => {
    const [, key = '', value = ''] = /^([^=]*)=?(.*)$/s.exec(text) ?? [];
    return [key.toLowerCase(), unquote(value)?.value ?? value];
  });
}

/** With the files that it includes. */
export async function readTorrc(
  path: string,
  budget = { files: MAX_FILES },
): Promise<TorSetting[]> {
  if (budget.files-- === 0) throw new Error(`%include leads to over ${MAX_FILES} files, or loops`);
  const parts: TorSetting[][] = [];
  for (const [key, value] of await parseTextFile(path, MAX_TORRC_BYTES, parseTorrc)) {
    if (key !== '%include') parts.push([[key, value]]);
    else for (const file of await included(value)) parts.push(await readTorrc(file, budget));
  }
  return parts.flat();
}

export function parseTorrc(text: string): TorSetting[] {
  const lines = text.split(/\r?\n/);
  const settings: TorSetting[] = [];
  for (let at = 0; at < lines.length; at++) {
    const [, key, first = ''] = /^\s*\+?([^\s#\\]+)[ \t]*(.*)/s.exec(lines[at] ?? '') ?? [];
    if (key === undefined) continue;
    let value = '';
    if (first.startsWith('"')) {
      const quoted = unquote(first);
      if (!quoted || !/^\s*(#|$)/.test(quoted.rest)) {
        throw new Error(`line ${at + 1}: a quote must enclose the whole value`);
      }
      value = quoted.value;
    } else {
      // Once a backslash has continued a value, a comment continues it too.
      for (let [line, isContinued] = [first, false]; ; line = lines[++at] ?? '') {
        const hasComment = line.includes('#');
        value += line.replace(/#.*|\\$/s, '');
        isContinued = hasComment ? isContinued : line.endsWith('\\');
        if (!isContinued) break;
      }
      value = value.trim();
    }
    settings.push([key.toLowerCase(), value]);
  }
  return settings;
}

/** Wildcards are followed in the last part of the path. */
async function included(path: string): Promise<string[]> {
  if (!/[*?]/.test(path)) return filesAt(path);
  if (/[*?]/.test(dirname(path))) throw new Error(`cannot follow the wildcards in ${path}`);
  const literal = basename(path).replace(/[^\w*?]/g, '\\$&');
  const pattern = new RegExp(`^${literal.replaceAll('?', '.').replace(/\*+/g, '.*')}$`);
  const all = existsSync(dirname(path)) ? await entriesOf(dirname(path)) : [];
  return (await Promise.all(all.filter((it) => pattern.test(basename(it))).map(filesAt))).flat();
}

/** The file itself, or those directly in the folder. */
async function filesAt(path: string): Promise<string[]> {
  if (!statSync(path).isDirectory()) return [path];
  return (await entriesOf(path)).filter((entry) => statSync(entry).isFile());
}

async function entriesOf(folder: string): Promise<string[]> {
  const names = (await readdir(folder)).filter((name) => !name.startsWith('.'));
  return names.sort().map((name) => join(folder, name));
}
