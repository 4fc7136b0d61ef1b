/** Works out the gate for one onion service, and changes nothing. */

import { lookup } from 'node:dns/promises';
import { readdir } from 'node:fs/promises';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { GATE_PREFIX } from '../../../sdk-ts/wire/names.js';
import { type Endpoint, formatEndpoint, isLoopback } from '../../common/http/endpoint.js';
import { frontsIn, ownAddressIn } from '../../tor/service-folder.js';
import type { Edit } from '../../tor/torrc-editor.js';
import type { FileEntry, Service } from '../../tor/torrc-reader.js';
import { endpointOf, leadsTo } from '../checkup/endpoints.js';
import { isFromGate } from '../checkup/listeners.js';
import { NOT_WEB, type Port } from '../checkup/ports.js';
import { probe } from '../checkup/probe.js';
import { isUnderstood } from '../checkup/site.js';
import type { NewFile } from './files.js';
import { settingsFile } from './gate-files.js';
import { isRunning } from './gate-service.js';
import type { Host, KnownGate } from './host.js';
import { type Certificate, planLaunch } from './launch-plan.js';
import { placesOf } from './layout.js';
import type { Launch } from './record.js';
import { editsFor, type GatePorts, type PortRoles } from './service-edit.js';

export interface Candidate {
  service: Service;
  section: FileEntry[];
  roles: PortRoles;
  certificate: Certificate | undefined;
  torHasProofOfWork: boolean;
}

export interface SitePlan extends GatePorts {
  gate: string;
  keys: string;
  /** The service's own address, and the one that visitors use. Behind Onionbalance they differ. */
  onion: string;
  address: string;
  needsClientKey: boolean;
  roles: PortRoles;
  data: string;
  files: NewFile[];
  launch: Launch | null;
  edits: Map<string, Edit>;
  /** What the operator should know before agreeing. */
  notes: string[];
}

/** Undefined if a gate already answers for it. It throws what stands in the way. */
export async function planSite(candidate: Candidate, host: Host): Promise<SitePlan | undefined> {
  const { service, section, torHasProofOfWork } = candidate;
  const { keys, isBackend } = service;
  const targets = await Promise.all(candidate.roles.targets.map(resolved));
  const roles = { ...candidate.roles, targets, site: await resolved(candidate.roles.site) };
  const onion = await ownAddressIn(keys);
  if (onion === undefined) throw new Error('it has no address yet. Reload tor, which makes one');
  const fronts = isBackend ? await frontsIn(keys) : [];
  const [address = onion] = fronts;
  if (await isGateAlready(service, roles, address)) return undefined;

  const certificate = roles.siteSpeaksTls ? candidate.certificate : undefined;
  const kept = host.gates.find((it) => isMeantFor(it, address, roles));
  const gate = kept?.gate ?? (await host.takeName(keys));
  const data = kept?.settings.data ?? placesOf(gate).data;
  const ports = kept ? portsOf(kept) : await newPorts(roles, host);
  if (service.sendsProxyLine && !ports.proxyProtocol) {
    throw new Error(
      'tor sends the PROXY line to its other ports. Give those a service of their own',
    );
  }

  const settings = kept
    ? undefined
    : settingsFile(gate, {
        upstream: upstreamOf(roles),
        listen: ports.listen && formatEndpoint(ports.listen),
        'listen-tls': ports.listenTls && formatEndpoint(ports.listenTls),
        'tls-cert': certificate?.cert,
        'tls-key': certificate?.key,
        'proxy-protocol': ports.proxyProtocol,
        site: fronts.length > 1 ? undefined : address,
        admin: formatEndpoint(await host.takePort()),
        data,
        mode: 'auto',
      });
  const needs = { site: roles.site, certificate, ports, hasOwnSettings: kept !== undefined };
  const start = kept && (await isRunning(data)) ? undefined : await planLaunch(gate, needs, host);
  const [launch, files] = [start?.launch ?? null, [settings ?? [], start?.units ?? []].flat()];
  const notes = [
    ...(kept ? [`${placesOf(gate).settings} is already for this site, and is used as it is.`] : []),
    ...(start?.notes ?? []),
    ...notesOn(candidate, ports),
  ];

  const edits = editsFor(section, roles, ports, torHasProofOfWork && !isBackend);
  const clients = await readdir(join(keys, 'authorized_clients')).catch(() => []);
  const needsClientKey = clients.some((name) => name.endsWith('.auth'));
  const names = { gate, keys, onion, address };
  return { ...names, ...ports, needsClientKey, roles, data, files, launch, edits, notes };
}

function upstreamOf({ site, siteSpeaksTls }: PortRoles): string {
  const scheme = siteSpeaksTls ? 'https://' : 'http://';
  return ('path' in site ? '' : scheme) + formatEndpoint(site);
}

/** Tor looks a name up once, and prefers IPv4. The gate's unit lets it look up none. */
async function resolved(site: Endpoint): Promise<Endpoint> {
  if ('path' in site) return site;
  const wildcards: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };
  if (isIP(site.host)) return { ...site, host: wildcards[site.host] ?? site.host };
  if (isLoopback(site.host)) return { ...site, host: '127.0.0.1' };
  const { address } = await lookup(site.host, 4).catch(() => lookup(site.host));
  return { ...site, host: address };
}

/** It throws if the site would break for want of the PROXY line that it gets now. */
async function isGateAlready(service: Service, roles: PortRoles, host: string): Promise<boolean> {
  const tls = roles.siteSpeaksTls ? { rejectUnauthorized: false } : undefined;
  const ask = (proxyLine: boolean) =>
    probe({ at: roles.site, path: `${GATE_PREFIX}checkup`, host, tls, proxyLine });
  if (isFromGate(await ask(service.sendsProxyLine))) return true;
  if (!service.sendsProxyLine || isUnderstood(await ask(false))) return false;
  throw new Error(
    "tor sends its site a PROXY line, and a gate sends none. Switch that off in the site's server (in nginx, drop proxy_protocol from listen), and run this again at once",
  );
}

function isMeantFor({ settings, isFree }: KnownGate, address: string, roles: PortRoles): boolean {
  const { site, upstream, listen, listenTls, proxyProtocol } = settings;
  if (!isFree || site !== address || !upstream) return false;
  if ((roles.plain.length > 0 && !listen) || (roles.tls.length > 0 && !listenTls)) return false;
  return leadsTo(endpointOf(upstream), roles.site) && !(proxyProtocol && roles.others.length > 0);
}

function portsOf({ settings }: KnownGate): GatePorts {
  const { listen, listenTls, proxyProtocol = false } = settings;
  return { listen, listenTls, proxyProtocol };
}

/** TCP, since AppArmor's profile for tor allows it no further socket. */
async function newPorts({ plain, tls, others }: PortRoles, host: Host): Promise<GatePorts> {
  return {
    listen: plain.length > 0 ? await host.takePort() : undefined,
    listenTls: tls.length > 0 ? await host.takePort() : undefined,
    proxyProtocol: others.length === 0,
  };
}

/** For a port that does not lead to the gate. */
export function noteOn({ virtual, target }: Port): string {
  const stays = `Port ${virtual} still leads to ${formatEndpoint(target)}`;
  if (NOT_WEB.has(virtual)) return `${stays}.`;
  const fix = virtual === 443 ? 'set up with --tls-cert and --tls-key, or ' : '';
  return `WARNING: ${stays}, past the gate. If it serves the site, ${fix}remove its line.`;
}

function notesOn({ service, roles, torHasProofOfWork }: Candidate, ports: GatePorts): string[] {
  const notes = roles.others.map(noteOn);
  if (roles.others.length > 0 && !ports.proxyProtocol) {
    notes.push(
      "Tor's PROXY line would break the further ports, so the gate cannot tell circuits apart. Give those ports a service of their own when you can.",
    );
  }
  const exposed = 'so a flood of introductions can still stop tor';
  if (service.isBackend)
    notes.push(`Tor's proof of work is no use behind Onionbalance, ${exposed}.`);
  else if (!torHasProofOfWork) notes.push(`This tor was built without proof of work, ${exposed}.`);
  return notes;
}
