/** Finds the onion services of a tor, and works out all that setup would change. */

import { readFile, realpath } from 'node:fs/promises';
import { invalid, messageOf } from '../../../sdk-ts/errors.js';
import { GATE_PREFIX } from '../../../sdk-ts/wire/names.js';
import { cannotUse } from '../../common/errors.js';
import { type Endpoint, formatEndpoint } from '../../common/http/endpoint.js';
import type { ControlAddress } from '../../tor/credentials.js';
import type { FileEntry, Service } from '../../tor/torrc-reader.js';
import { leadsTo } from '../checkup/endpoints.js';
import { isFromGate } from '../checkup/listeners.js';
import { NOT_WEB } from '../checkup/ports.js';
import { probe } from '../checkup/probe.js';
import { findControlPort, SOCKS_PORT, temporaryControlPort } from './control-port.js';
import { isRunning } from './gate-service.js';
import { Host, type KnownGate, knownGates, listenersOf } from './host.js';
import type { Certificate } from './launch-plan.js';
import { placesOf } from './layout.js';
import { RunningTor } from './running-tor.js';
import { rolesOfPorts } from './service-edit.js';
import { leadsToAny, readEntries, readServices, servicesOf } from './services.js';
import { noteOn, planSite, type SitePlan } from './site-plan.js';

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
  skipped: { keys: string; reason: string; kind: 'gated' | 'no-site' | 'fault'; notes: string[] }[];
  /** The torrc's files as they were read, by their real paths. */
  files: Map<string, Buffer>;
  entries: FileEntry[];
  makesUser: boolean;
  isSandboxed: boolean;
  control: ControlAddress;
  /** Lines that open ports of tor for as long as setup runs. */
  temporary: string[];
  visit: Choices['visit'];
}

/** The running tor that reads `torrc`, or else the only one that has an onion service. */
export async function chooseTor(torrc: string | undefined): Promise<RunningTor> {
  const tors = await (torrc ? RunningTor.reading(torrc).catch(cannotUse(torrc)) : RunningTor.all());
  const hosting: RunningTor[] = [];
  const faults: unknown[] = [];
  const gates = (await knownGates()).flatMap(({ settings }) => settings.data ?? []);
  // A gate's own tor leads to that gate, which writes its torrc anew at each start.
  for (const tor of tors.filter((it) => !gates.some((data) => it.torrc.startsWith(`${data}/`)))) {
    const found = await readServices(tor).catch((error: unknown) => void faults.push(error));
    const isOwner = await tor.ownsAny((found ?? []).map(({ service }) => service.keys));
    const isNew = !hosting.some((other) => other.torrc === tor.torrc);
    if (isOwner && isNew) hosting.push(tor);
  }
  const [first, second] = hosting;
  if (first && !second) return first;
  const listed = (some: RunningTor[]): string => some.map((tor) => tor.torrc).join(', ');
  if (first)
    throw invalid(`several tors have onion services. Give --torrc one of ${listed(hosting)}`);
  if (faults.length > 0) throw faults[0];
  const lost = await RunningTor.lostTorrc();
  if (lost) {
    throw new Error(
      `a running tor can no longer find its torrc ${JSON.stringify(lost)}, and so cannot reload. Restart it with the full path after -f, and run this again`,
    );
  }
  if (tors.length > 0) {
    throw new Error(
      `tor has no onion service in ${listed(tors)}. If you have just added one, reload tor`,
    );
  }
  const others = listed(await RunningTor.all());
  const hint = others ? `Those that run read ${others}` : 'Start it, and run this again';
  throw new Error(`no tor is running${torrc ? ` with ${torrc}` : ''}. ${hint}`);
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
  const isSandboxed = await tor.isSwitchedOn('sandbox');
  if (isSandboxed && tor.pid === 1) {
    throw new Error('in its sandbox tor needs a restart, which would end this container');
  }
  const torHasProofOfWork = await tor.hasProofOfWork();
  const { certificate, visit } = choices;

  const plan: Pick<Plan, 'sites' | 'skipped'> = { sites: [], skipped: [] };
  for (const { service, section } of chosen) {
    const skip = (
      kind: Plan['skipped'][number]['kind'],
      reason: string,
      notes: string[] = [],
    ): void => void plan.skipped.push({ keys: service.keys, kind, reason, notes });
    try {
      const known = host.gates.find((gate) => leadsToAny(service, listenersOf(gate.settings)));
      if (known?.isFree) await requireRunning(known);
      const roles = known ? undefined : rolesOfPorts(service, choices.port, !!certificate);
      if (!roles) {
        if (known) skip('gated', behind(known), warningsOn(service, known, choices));
        else skip('no-site', `it has no port ${choices.port}. If it is a web site, give --port`);
        continue;
      }
      const site = await planSite(
        { service, section, roles, certificate, torHasProofOfWork },
        host,
      );
      if (site) {
        refuseSharedLines(site, entries);
        if (visit && !visit.socks) await refuseUnvisitable(site, tor);
        plan.sites.push(site);
      } else {
        skip('gated', 'a gate already answers for it');
      }
    } catch (error) {
      skip('fault', messageOf(error));
    }
  }

  if (plan.sites.length > 0) await tor.verify();
  const found = await findControlPort(tor);
  if (!found && plan.sites.length > 0 && tor.overrides('controlport')) {
    throw new Error(
      "tor's command line has a ControlPort that setup cannot use, and that keeps it from opening another. Start tor without it, and run this again",
    );
  }
  const { address: control, lines: temporary } = found
    ? { address: found, lines: [] as string[] }
    : temporaryControlPort((await host.takePort()).port);
  // Any other tor can be told to open one, but to a sandboxed tor that is a reload.
  const lacksSocks = (await tor.settings()).some(([key, to]) => key === 'socksport' && to === '0');
  if (isSandboxed && lacksSocks && visit && !visit.socks) temporary.push(SOCKS_PORT.join(' '));
  const makesUser = !host.account;
  return { ...plan, tor, files, entries, makesUser, isSandboxed, control, temporary, visit };
}

function behind({ gate }: KnownGate): string {
  return `it is already behind the gate of ${placesOf(gate).settings}`;
}

/** A settings file alone is no gate, and setup starts only the gates that it made. */
async function requireRunning({ gate, settings }: KnownGate): Promise<void> {
  const { listen, listenTls, proxyProtocol: proxyLine = false, data } = settings;
  if (await isRunning(data ?? placesOf(gate).data)) return;
  // Its command line may name another data folder.
  const [at, tls] = listen ? [listen] : [listenTls, { rejectUnauthorized: false }];
  if (at && isFromGate(await probe({ at, tls, proxyLine, path: `${GATE_PREFIX}checkup` }))) return;
  throw new Error(
    `it leads to the port of the gate of ${placesOf(gate).settings}, which is not running. Start that gate. If the site itself has that port, move the file away and run this again`,
  );
}

/** About the ports that lead past the gate. It throws for one that the operator wants guarded. */
function warningsOn(service: Service, { settings }: KnownGate, choices: Choices): string[] {
  const { ports, sendsProxyLine } = service;
  const gated = ports.filter(({ target }) =>
    listenersOf(settings).some((at) => leadsTo(target, at)),
  );
  const open = ports.filter((port) => !gated.includes(port));
  for (const { virtual, target } of open) {
    const past = `its port ${virtual} leads to ${formatEndpoint(target)}, past its gate`;
    if (gated.some((it) => it.virtual === virtual)) throw new Error(`${past}. Remove that line`);
    if (virtual === 443 && choices.certificate) {
      throw new Error(`${past}. Take that gate out with --undo, and run this again`);
    }
  }
  const broken = (sendsProxyLine ? open : []).map(
    ({ virtual }) =>
      `WARNING: Tor sends its PROXY line to port ${virtual} too, which breaks most programs. Take the gate out with --undo, and run this again.`,
  );
  return [...open.filter(({ virtual }) => !NOT_WEB.has(virtual)).map(noteOn), ...broken];
}

function refuseSharedLines({ edits }: SitePlan, entries: FileEntry[]): void {
  for (const [file, { remove }] of edits) {
    const uses = entries.filter((it) => it.file === file && it.first === remove[0]?.first);
    if (uses.length > 1) {
      throw new Error(`${file} is included more than once. Give this service lines of its own`);
    }
  }
}

async function refuseUnvisitable(site: SitePlan, tor: RunningTor): Promise<void> {
  const fix = 'Give --socks the port of a tor that can, or give --no-visit';
  if (await tor.isSwitchedOn('hiddenservicenonanonymousmode')) {
    throw new Error(`its tor is not anonymous, and so cannot visit an onion address. ${fix}`);
  }
  if (site.needsClientKey && (await tor.isSwitchedOn('sandbox'))) {
    throw new Error(`it has client authorisation, and in its sandbox tor cannot visit it. ${fix}`);
  }
}
