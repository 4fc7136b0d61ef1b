/** The onion services of a torrc, each with the lines that make it. */

import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Endpoint } from '../../common/http/endpoint.js';
import {
  type Drafts,
  type FileEntry,
  readTorrcEntries,
  type Service,
  serviceSections,
  servicesIn,
  settingOf,
} from '../../tor/torrc-reader.js';
import { leadsTo } from '../checkup/endpoints.js';

export interface FoundService {
  /** With an absolute `keys`. */
  service: Service;
  section: FileEntry[];
}

interface Torrc {
  torrc: string;
  /** Tor's working folder. */
  base: string;
}

/** Each file goes by its real path, so that one with two names is edited once. */
export async function readEntries({ torrc, base }: Torrc, drafts?: Drafts): Promise<FileEntry[]> {
  const entries = await readTorrcEntries(torrc, base, drafts);
  const real = new Map<string, string>();
  for (const { file } of entries) real.set(file, real.get(file) ?? (await realpath(file)));
  return entries.map((entry) => ({ ...entry, file: real.get(entry.file) ?? entry.file }));
}

export async function readServices(tor: Torrc, drafts?: Drafts): Promise<FoundService[]> {
  return servicesOf(await readEntries(tor, drafts), tor.base);
}

export function servicesOf(entries: FileEntry[], base: string): FoundService[] {
  return serviceSections(entries).flatMap((section) =>
    servicesIn(section.map(settingOf)).map((found) => ({
      service: { ...found, keys: resolve(base, found.keys) },
      section,
    })),
  );
}

export function leadsToAny({ ports }: Service, listeners: Endpoint[]): boolean {
  return ports.some(({ target }) => listeners.some((at) => leadsTo(target, at)));
}
