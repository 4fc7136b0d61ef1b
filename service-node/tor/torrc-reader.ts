/** Reads tor's settings and its onion services, from a torrc or from a running tor. */

import { existsSync, statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { basename, dirname, join } from 'node:path';
import type { Endpoint } from '../common/http/endpoint.js';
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
  'enableintrodosdefense',
  'exportcircuitid',
  'onionbalanceinstance',
  'port',
  'powdefensesenabled',
];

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
    const option = SERVICE_OPTIONS.find((name) => `hiddenservice${name}`.startsWith(key));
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
function parsePort(value: string): Service['ports'][number] {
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
