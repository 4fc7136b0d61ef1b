/** Which ports of an onion service go to a gate, and the torrc lines that send them there. */

import { type Endpoint, formatEndpoint } from '../../common/http/endpoint.js';
import { portLine, serviceLines } from '../../tor/service-lines.js';
import type { Edit } from '../../tor/torrc-editor.js';
import {
  type FileEntry,
  parsePort,
  parseTorrc,
  type Service,
  serviceOption,
} from '../../tor/torrc-reader.js';
import { leadsTo } from '../checkup/endpoints.js';
import type { Port } from '../checkup/ports.js';

export interface PortRoles {
  /** Where the gate finds the site. */
  site: Endpoint;
  siteSpeaksTls: boolean;
  /** Where tor has led those ports until now. */
  targets: Endpoint[];
  /** The onion address's ports at which the gate speaks plain HTTP, and TLS. */
  plain: number[];
  tls: number[];
  /** Those that stay as they are. */
  others: Port[];
}

export interface GatePorts {
  listen: Endpoint | undefined;
  listenTls: Endpoint | undefined;
  proxyProtocol: boolean;
}

/** Undefined for a service that is no web site. It throws for one that a gate cannot stand before. */
export function rolesOfPorts(
  { ports }: Service,
  webPort: number,
  hasCertificate: boolean,
): PortRoles | undefined {
  const plainSite = onlyTarget(ports, webPort);
  const isPlain = ({ target }: Port): boolean => !!plainSite && leadsTo(target, plainSite);
  const secure = ports.filter((port) => port.virtual === 443 && !isPlain(port));
  if (!plainSite && secure.length > 0 && !hasCertificate) {
    throw new Error('it has only port 443, where the gate needs --tls-cert and --tls-key');
  }
  const tlsSite = hasCertificate ? onlyTarget(secure, 443) : undefined;
  // Beside port 443, port 80 often does nothing but redirect to it.
  const site = tlsSite ?? plainSite;
  if (!site) return undefined;
  if (tlsSite && 'path' in tlsSite) {
    throw new Error('its port 443 leads to a Unix socket, to which a gate cannot speak TLS');
  }
  const isTls = ({ target }: Port): boolean => !!tlsSite && leadsTo(target, tlsSite);
  const numbers = (some: Port[]): number[] => [...new Set(some.map(({ virtual }) => virtual))];
  const [plain, tls] = [numbers(ports.filter(isPlain)), numbers(ports.filter(isTls))];
  for (const virtual of [...plain, ...tls]) onlyTarget(ports, virtual);
  const others = ports.filter((port) => !isPlain(port) && !isTls(port));
  const targets = [plainSite ?? [], tlsSite ?? []].flat();
  return { site, siteSpeaksTls: tlsSite !== undefined, targets, plain, tls, others };
}

function onlyTarget(ports: Port[], number: number): Endpoint | undefined {
  const targets = ports.filter(({ virtual }) => virtual === number).map(({ target }) => target);
  const [first] = targets;
  if (!first || targets.every((target) => leadsTo(target, first))) return first;
  const all = targets.map(formatEndpoint).join(' and ');
  throw new Error(
    `its port ${number} leads to ${all}, and a gate has one site. Put a load balancer before them`,
  );
}

/** Options that go together, and that are left alone once the operator has set one of them. */
const TUNABLE = [/^enableintrodos/, /^maxstreams/];

/** `section` holds the service's entries. The result has an edit for each file that changes. */
export function editsFor(
  section: FileEntry[],
  { plain, tls }: PortRoles,
  { listen, listenTls, proxyProtocol }: GatePorts,
  proofOfWork: boolean,
): Map<string, Edit> {
  const optionOf = ({ key }: { key: string }): string => serviceOption(key) ?? '';
  const remove = section.filter(
    (entry) =>
      optionOf(entry) === 'port' && [...plain, ...tls].includes(parsePort(entry.value).virtual),
  );
  const [anchor] = remove;
  const lines = [
    ...(listen ? plain.map((virtual) => portLine(virtual, listen)) : []),
    ...(listenTls ? tls.map((virtual) => portLine(virtual, listenTls)) : []),
  ];

  // All but the first, which names the folder.
  for (const line of serviceLines({ keys: '', proofOfWork }).slice(1)) {
    const [key = '', value] = parseTorrc(line)[0] ?? [];
    const option = optionOf({ key });
    const group = TUNABLE.find((it) => it.test(option));
    if (group && section.some((entry) => group.test(optionOf(entry)))) continue;
    if (option === 'exportcircuitid' && !proxyProtocol) continue;
    const present = section.filter((entry) => optionOf(entry) === option);
    if (present.at(-1)?.value.toLowerCase() === value) continue;
    remove.push(...present);
    lines.push(line);
  }

  const edits = new Map<string, Edit>();
  for (const entry of remove) {
    const edit = edits.get(entry.file) ?? { remove: [], add: [] };
    edit.remove.push(entry);
    if (entry === anchor) edit.add.push({ above: entry.first, lines });
    edits.set(entry.file, edit);
  }
  return edits;
}
