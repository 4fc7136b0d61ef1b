/** Finds the onion services of a tor, and works out all that setup would change. */

import { readFile, realpath, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { invalid, messageOf } from '../../../sdk-ts/errors.js';
import { cannotUse } from '../../common/errors.js';
import type { Endpoint } from '../../common/http/endpoint.js';
import type { ControlAddress } from '../../tor/credentials.js';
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
import { findControlPort, temporaryControlPort } from './control-port.js';
import { Host, type KnownGate, listenersOf } from './host.js';
import { placesOf } from './layout.js';
import { RunningTor } from './running-tor.js';
import { rolesOfPorts } from './service-edit.js';
import { type Certificate, planSite, type SitePlan } from './site-plan.js';

export interface Choices {
  /** Only the service with this `HiddenServiceDir`. */
  service: string | undefined;
  /** The onion address's port for plain HTTP. */
  port: number;
  certificate: Certificate | undefined;
  /** The SOCKS port of another tor to visit through. `false` for no visit. */
  visit: { socks: Endpoint | undefined; seconds: number } | false;
}

export interface Plan {
  tor: RunningTor;
  sites: SitePlan[];
  /** The services that stay as they are. */
  skipped: { keys: string; reason: string; kind: 'gated' | 'no-site' | 'fault' }[];
  /** The torrc's files as they were read, by their real paths. */
  files: Map<string, Buffer>;
  entries: FileEntry[];
  makesUser: boolean;
  /** With `lines`, the port is opened for as long as setup runs. */
  control: { address: ControlAddress; lines?: string[] };
  visit: Choices['visit'];
}

export interface FoundService {
  service: Service;
  section: FileEntry[];
}

/** The running tor that reads `torrc`, or else the only one that has an onion service. */
export async function chooseTor(torrc: string | undefined): Promise<RunningTor> {
  const tors = await (torrc ? RunningTor.reading(torrc).catch(cannotUse(torrc)) : RunningTor.all());
  const hosting: RunningTor[] = [];
  const faults: unknown[] = [];
  for (const tor of tors) {
    const found = await readServices(tor).catch((error: unknown) => void faults.push(error));
    // Any user can run a tor and name any torrc, but tor uses only a folder that is its own.
    const folders = (found ?? []).map(({ service }) => stat(service.keys).catch(() => undefined));
    const isOwner = (await Promise.all(folders)).some((it) => it?.uid === tor.uid);
    const isNew = !hosting.some((other) => other.torrc === tor.torrc);
    if (isOwner && isNew) hosting.push(tor);
  }
  const [first, second] = hosting;
  if (first && !second) return first;
  const listed = (some: RunningTor[]): string => some.map((tor) => tor.torrc).join(', ');
  if (first)
    throw invalid(`several tors have onion services. Give --torrc one of ${listed(hosting)}`);
  if (faults.length > 0) throw faults[0];
  if (tors.length > 0) {
    throw new Error(
      `tor has no onion service in ${listed(tors)}. If you have just added one, reload tor`,
    );
  }
  const others = listed(await RunningTor.all());
  const hint = others ? `Those that run read ${others}` : 'Start it, and run this again';
  throw new Error(`no tor is running${torrc ? ` with ${torrc}` : ''}. ${hint}`);
}

type Torrc = Pick<RunningTor, 'torrc' | 'base'>;

/** Each file goes by its real path, so that one with two names is edited once. */
async function readEntries({ torrc, base }: Torrc, drafts?: Drafts): Promise<FileEntry[]> {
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

export async function makePlan(tor: RunningTor, choices: Choices): Promise<Plan> {
  const entries = await readEntries(tor);
  const files = new Map<string, Buffer>();
  for (const file of new Set([await realpath(tor.torrc), ...entries.map((it) => it.file)])) {
    files.set(file, await readFile(file));
  }
  const all = servicesOf(entries, tor.base);
  const chosen = all.filter(({ service }) => service.keys === (choices.service ?? service.keys));
  if (chosen.length === 0) {
    const folders = all.map(({ service }) => service.keys).join(', ');
    throw invalid(`--service must be one of the HiddenServiceDir folders: ${folders}`);
  }
  const host = await Host.survey(
    all.flatMap(({ service }) => service.ports.map((it) => it.target)),
  );
  const isOn = await switchesOf(tor);
  const torHasProofOfWork = await tor.hasProofOfWork();
  const { certificate, visit } = choices;

  const plan: Pick<Plan, 'sites' | 'skipped'> = { sites: [], skipped: [] };
  for (const { service, section } of chosen) {
    const skip = (kind: Plan['skipped'][number]['kind'], reason: string): void =>
      void plan.skipped.push({ keys: service.keys, kind, reason });
    try {
      const known = host.gates.find((gate) => leadsToAny(service, listenersOf(gate)));
      const roles = known ? undefined : rolesOfPorts(service, choices.port, !!certificate);
      if (!roles) {
        if (known) skip('gated', behind(known));
        else skip('no-site', `it has no port ${choices.port}. If it is a web site, give --port`);
        continue;
      }
      const site = await planSite(
        { service, section, roles, certificate, torHasProofOfWork },
        host,
      );
      if (site) {
        refuseSharedLines(site, entries);
        if (visit && !visit.socks) refuseUnvisitable(site, isOn);
        plan.sites.push(site);
      } else {
        skip('gated', 'a gate already answers for it');
      }
    } catch (error) {
      skip('fault', messageOf(error));
    }
  }

  if (plan.sites.length > 0) await tor.verify();
  const address = await findControlPort(tor);
  const control = address ? { address } : temporaryControlPort((await host.takePort()).port);
  return { ...plan, tor, files, entries, makesUser: !host.account, control, visit };
}

function behind({ gate }: KnownGate): string {
  return `it is already behind the gate of ${placesOf(gate).settings}`;
}

async function switchesOf(tor: RunningTor): Promise<(option: string) => boolean> {
  const settings = await tor.settings();
  return (option) => settings.findLast(([key]) => key === option)?.[1] === '1';
}

function refuseSharedLines({ edits }: SitePlan, entries: FileEntry[]): void {
  for (const [file, { remove }] of edits) {
    const uses = entries.filter((it) => it.file === file && it.first === remove[0]?.first);
    if (uses.length > 1) {
      throw new Error(`${file} is included more than once. Give this service lines of its own`);
    }
  }
}

function refuseUnvisitable(site: SitePlan, isOn: (option: string) => boolean): void {
  const fix = 'Give --socks the port of a tor that can, or give --no-visit';
  if (isOn('hiddenservicenonanonymousmode')) {
    throw new Error(`its tor is not anonymous, and so cannot visit an onion address. ${fix}`);
  }
  if (site.needsClientKey && isOn('sandbox')) {
    throw new Error(`it has client authorisation, and in its sandbox tor cannot visit it. ${fix}`);
  }
}
