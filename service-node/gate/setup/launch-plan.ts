/** Works out how a gate is started on this host: its rights and its units. */

import { existsSync } from 'node:fs';
import { isIP } from 'node:net';
import { messageOf } from '../../../sdk-ts/errors.js';
import { type Endpoint, isLoopback } from '../../common/http/endpoint.js';
import { EXECUTE, groupName, groupsFor, READ, WRITE } from './account.js';
import type { NewFile } from './files.js';
import { MAIN, unitFiles } from './gate-files.js';
import { type Host, listenersOf } from './host.js';
import type { Launch } from './record.js';
import type { GatePorts } from './service-edit.js';
import { propertyOf } from './systemd.js';

export interface Certificate {
  cert: string;
  key: string;
}

interface Needs {
  site: Endpoint;
  certificate: Certificate | undefined;
  ports: GatePorts;
  /** The operator's settings may name further hosts. */
  hasOwnSettings: boolean;
}

export async function planLaunch(
  gate: string,
  { site, certificate, ports, hasOwnSettings }: Needs,
  host: Host,
): Promise<{ launch: Launch; units: NewFile[]; notes: string[] }> {
  const { paths, groups } = await accessFor(site, certificate, host);
  const notes = (await Promise.all(groups.map(groupName))).map((name) => {
    const risk = /(^|[-_])tor\b/.test(name) ? ' That may also give it control of tor.' : '';
    return `The gate joins the group ${name}, to open the site's socket or its key.${risk}`;
  });
  // The site shows this certificate too, and it may be signed by nobody.
  const variables: Launch['variables'] = certificate
    ? { NODE_EXTRA_CA_CERTS: certificate.cert }
    : {};
  if (!host.hasSystemd) return { launch: { units: [], groups, variables }, units: [], notes };

  // systemd would make a Unix socket that only root can use.
  const hasSocketUnit = listenersOf(ports).every((at) => 'port' in at && isIP(at.host));
  const remote = 'host' in site && !isLoopback(site.host) ? [site.host] : [];
  const wanted = await unitFiles(gate, {
    isMissing: (await propertyOf(`${gate}.service`, 'LoadState')) === 'not-found',
    listeners: hasSocketUnit ? listenersOf(ports) : [],
    peers: hasOwnSettings ? undefined : remote,
    paths,
    groups,
    variables,
  });
  const names = [...(hasSocketUnit ? [`${gate}.socket`] : []), `${gate}.service`];
  // What an earlier --undo left behind has the operator's edits.
  const units = wanted.filter(({ path }) => !existsSync(path));
  return { launch: { units: names, groups, variables }, units, notes };
}

async function accessFor(
  site: Endpoint,
  certificate: Certificate | undefined,
  { account }: Host,
): Promise<{ paths: string[]; groups: number[] }> {
  const moveIt = 'Install Postern and its Node where all users can run them, such as in /opt';
  const lendIt = 'Let a group other than root open it, and the gate will join that group';
  const wanted: [path: string | undefined, rights: number, fix: string][] = [
    [process.execPath, EXECUTE, moveIt],
    [MAIN, READ, moveIt],
    ['path' in site ? site.path : undefined, WRITE, `${lendIt}, or move the socket under /run`],
    [certificate?.cert, READ, lendIt],
    [certificate?.key, READ, lendIt],
  ];
  const [paths, groups] = [[] as string[], new Set<number>()];
  for (const [path, rights, fix] of wanted) {
    if (path === undefined) continue;
    paths.push(path);
    const needed = await groupsFor(path, rights, account).catch((error: unknown) => {
      throw new Error(`the gate could not open ${path}: ${messageOf(error)}. ${fix}`);
    });
    for (const gid of needed) groups.add(gid);
  }
  return { paths, groups: [...groups] };
}
