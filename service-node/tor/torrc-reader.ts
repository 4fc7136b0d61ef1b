/** Reads tor's settings and its onion services, from a torrc or from a running tor. */

import { existsSync, realpathSync, statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { basename, dirname, join, resolve } from 'node:path';
import type { Endpoint } from '../common/http/endpoint.js';
import { parseTextFile } from '../common/text-file.js';
import type { TorControl } from './control.js';
import { unquote } from './torrc-syntax.js';

/** The key is in lower case, since tor ignores case. */
export type TorSetting = [key: string, value: string];

/** A setting, and the first and last of its lines, counted from 0. */
export interface Entry {
  key: string;
  value: string;
  first: number;
  last: number;
}

export type FileEntry = Entry & { file: string };

export type Drafts = Map<string, Buffer>;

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
export async function readTorrc(path: string): Promise<TorSetting[]> {
  return (await readTorrcEntries(path)).map(settingOf);
}

export const settingOf = ({ key, value }: Entry): TorSetting => [key, value];

/**
 * The same with each one's place. A relative `%include` starts from `base`, tor's working folder.
 * `drafts` are read in place of the files that have those real paths.
 */
export function readTorrcEntries(path: string, base = '.', drafts?: Drafts): Promise<FileEntry[]> {
  return walk(path, { base, drafts, files: [] });
}

/** The torrc and all files that it includes, with or without settings in them. */
export async function torrcFiles(path: string, base = '.'): Promise<string[]> {
  const files: string[] = [];
  await walk(path, { base, files });
  return files;
}

async function walk(
  file: string,
  state: { base: string; drafts?: Drafts | undefined; files: string[] },
): Promise<FileEntry[]> {
  const { base, drafts, files } = state;
  if (files.push(file) > MAX_FILES) {
    throw new Error(`%include leads to over ${MAX_FILES} files, or loops`);
  }
  const parts: FileEntry[][] = [];
  const parse = (text: string): Entry[] =>
    parseEntries(drafts?.get(realpathSync(file))?.toString() ?? text);
  for (const entry of await parseTextFile(file, MAX_TORRC_BYTES, parse)) {
    if (entry.key !== '%include') {
      parts.push([{ ...entry, file }]);
      continue;
    }
    for (const next of await included(resolve(base, entry.value))) {
      parts.push(await walk(next, state));
    }
  }
  return parts.flat();
}

export function parseTorrc(text: string): TorSetting[] {
  return parseEntries(text).map(settingOf);
}

export function parseEntries(text: string): Entry[] {
  const lines = text.split(/\r?\n/);
  const entries: Entry[] = [];
  for (let at = 0; at < lines.length; at++) {
    const [, key, rest = ''] = /^\s*\+?([^\s#\\]+)[ \t]*(.*)/s.exec(lines[at] ?? '') ?? [];
    if (key === undefined) continue;
    const first = at;
    let value = '';
    if (rest.startsWith('"')) {
      const quoted = unquote(rest);
      if (!quoted || !/^\s*(#|$)/.test(quoted.rest)) {
        throw new Error(`line ${at + 1}: a quote must enclose the whole value`);
      }
      value = quoted.value;
    } else {
      // Once a backslash has continued a value, a comment continues it too.
      for (let [line, isContinued] = [rest, false]; ; line = lines[++at] ?? '') {
        const hasComment = line.includes('#');
        value += line.replace(/#.*|\\$/s, '');
        isContinued = hasComment ? isContinued : line.endsWith('\\');
        if (!isContinued) break;
      }
      value = value.trim();
    }
    entries.push({ key: key.toLowerCase(), value, first, last: Math.min(at, lines.length - 1) });
  }
  return entries;
}

async function included(path: string): Promise<string[]> {
  return (await Promise.all((await matching(path)).map(filesAt))).flat();
}

/** The paths that fit one with wildcards. */
async function matching(path: string): Promise<string[]> {
  if (!/[*?]/.test(path)) return [path];
  const literal = basename(path).replace(/[^\w*?]/g, '\\$&');
  const pattern = new RegExp(`^${literal.replaceAll('?', '.').replace(/\*+/g, '.*')}$`);
  const folders = (await matching(dirname(path))).filter(
    (it) => existsSync(it) && statSync(it).isDirectory(),
  );
  const all = (await Promise.all(folders.map(entriesOf))).flat();
  return all.filter((it) => pattern.test(basename(it)));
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

export interface Service {
  /** The `HiddenServiceDir`. */
  keys: string;
  /** `virtual` is the port of the onion address. */
  ports: { virtual: number; target: Endpoint }[];
  sendsProxyLine: boolean;
  proofOfWork: boolean;
  /** Of Onionbalance. */
  isBackend: boolean;
}

/** Tor takes an abbreviation for the first option that it fits. These come in its order. */
const SERVICE_OPTIONS = [
  'allowunknownports',
  'dir',
  'enableintrodosburstpersec',
  'enableintrodosdefense',
  'enableintrodosratepersec',
  'exportcircuitid',
  'maxstreams',
  'maxstreamsclosecircuit',
  'onionbalanceinstance',
  'port',
  'powdefensesenabled',
] as const;

/** The option's full name after `HiddenService`, if it is one that Postern reads or writes. */
export function serviceOption(key: string): (typeof SERVICE_OPTIONS)[number] | undefined {
  return SERVICE_OPTIONS.find((name) => `hiddenservice${name}`.startsWith(key));
}

/** The entries of each service, from its `HiddenServiceDir` on. */
export function serviceSections<Item extends Entry>(entries: Item[]): Item[][] {
  const sections: Item[][] = [];
  for (const entry of entries) {
    if (entry.key.startsWith('/hiddenservice')) sections.length = 0;
    const option = serviceOption(entry.key);
    if (option === 'dir') sections.push([]);
    if (option) sections.at(-1)?.push(entry);
  }
  return sections;
}

/** Each line belongs to the `HiddenServiceDir` above it. */
export function servicesIn(settings: TorSetting[]): Service[] {
  const services: Service[] = [];
  for (const [key, value] of settings) {
    if (key === 'masteronionaddress') {
      throw new Error(
        'tor refuses MasterOnionAddress in a torrc: it belongs in the file ob_config',
      );
    }
    // With a slash before it, any one of these options removes all services above it.
    if (key.startsWith('/hiddenservice')) services.length = 0;
    const option = serviceOption(key);
    if (option === 'dir') {
      const usual = { sendsProxyLine: false, proofOfWork: false, isBackend: false };
      services.push({ keys: value, ports: [], ...usual });
    }
    const service = services.at(-1);
    if (!service) continue;
    if (option === 'port') service.ports.push(parsePort(value));
    if (option === 'exportcircuitid') service.sendsProxyLine = /^haproxy$/i.test(value);
    if (option === 'powdefensesenabled') service.proofOfWork = value === '1';
    if (option === 'onionbalanceinstance') service.isBackend = value === '1';
  }
  return services;
}

/** `VIRTUAL [TARGET]`, where the target's host is by default 127.0.0.1, and its port the same. */
export function parsePort(value: string): Service['ports'][number] {
  const [, virtual, target = ''] = /^(\d+)(?:\s+(.*))?$/s.exec(value.trim()) ?? [];
  if (virtual !== undefined && target.startsWith('unix:')) {
    const path = target.slice('unix:'.length);
    return { virtual: Number(virtual), target: { path: unquote(path)?.value ?? path } };
  }
  if (virtual !== undefined && isIPv6(target)) {
    return { virtual: Number(virtual), target: { host: target, port: Number(virtual) } };
  }
  const parts = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d+))?$/i.exec(
    /^\d*$/.test(target) ? `127.0.0.1:${target || virtual}` : target,
  );
  if (virtual === undefined || parts === null) {
    throw new Error(`"HiddenServicePort ${value}" must be PORT, then HOST:PORT or unix:PATH`);
  }
  const [, ipv6, host = ipv6 ?? '', port = virtual] = parts;
  return { virtual: Number(virtual), target: { host, port: Number(port) } };
}
