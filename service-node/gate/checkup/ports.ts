/** Where each port of an onion service leads: to the gate, or round it. */

import { isIP } from 'node:net';
import { type Endpoint, formatEndpoint } from '../../common/http/endpoint.js';
import type { Service } from '../../tor/torrc-reader.js';
import { isOfThisHost, isWildcard, leadsTo, leadsToGate, mayBeOneServer } from './endpoints.js';
import { type Finding, fail, warn } from './plan.js';

export type Port = Service['ports'][number];

/** One of a gate's listeners. */
export interface Entrance {
  at: Endpoint;
  speaksTls: boolean;
  expectsProxyLine: boolean;
}

export interface Places {
  entrances: Entrance[];
  /** Undefined with `--check`. */
  site: Endpoint | undefined;
}

/** SSH, mail, IRC, XMPP, git, Gopher, Gemini, Mumble and coin nodes, which a gate has no part in. */
export const NOT_WEB = new Set([
  22, 25, 70, 110, 143, 465, 587, 993, 995, 1965, 5222, 5223, 5269, 6667, 6697, 8333, 9418, 9735,
  18_080, 18_083, 64_738,
]);

export function entranceOf({ target }: Port, { entrances, site }: Places): Entrance | undefined {
  return entrances.find(({ at }) => leadsToGate(target, at, site));
}

/** Whether what seems to be a wildcard listener may as well be the site, under another name. */
export function mayBeSite(port: Port, places: Places): boolean {
  const [{ target }, { site }, entrance] = [port, places, entranceOf(port, places)];
  if (!site || !entrance || !isWildcard(entrance.at)) return false;
  return !isOfThisHost(target) && mayBeOneServer(target, site);
}

/** What is wrong with one port of a service that is meant for the gate. */
export function judgePort(port: Port, service: Service, places: Places): Finding | undefined {
  const { entrances, site } = places;
  const { virtual, target } = port;
  const [name, to] = [`port ${virtual} of ${service.keys}`, formatEndpoint(target)];
  const entrance = entranceOf(port, places);
  if (entrance) return judgeEntrance(name, port, entrance, places);

  const twins = service.ports.filter((it) => it.virtual === virtual);
  if (twins.some((it) => entranceOf(it, places))) {
    const text = `${name} also leads to ${to}, past the gate, and tor picks a target at random`;
    return fail(text, 'Remove that HiddenServicePort line');
  }
  const fix = adviceFor(virtual, entrances);
  if (site && leadsTo(target, site)) {
    return fail(`${name} leads straight to the site, past the gate`, fix);
  }
  if (virtual === 80 || virtual === 443) return fail(`${name} leads to ${to}, past the gate`, fix);
  if (site && mayBeOneServer(target, site)) {
    return warn(`${name} leads to ${to}, past the gate, and that may be the site`, fix);
  }
  if (NOT_WEB.has(virtual)) return undefined;
  return warn(`${name} leads to ${to}, past the gate`, 'If it serves the site, remove that line');
}

function judgeEntrance(
  name: string,
  port: Port,
  { at, speaksTls }: Entrance,
  places: Places,
): Finding | undefined {
  const { virtual, target } = port;
  if (virtual === (speaksTls ? 80 : 443)) {
    const [gate, browser] = speaksTls ? ['TLS', 'plain HTTP'] : ['plain HTTP', 'TLS'];
    const text = `${name} leads to where the gate speaks ${gate}, and browsers speak ${browser} there`;
    return fail(text, adviceFor(virtual, places.entrances));
  }
  if (!isWildcard(at) || isOfThisHost(target) || 'path' in target) return undefined;
  const doubt =
    isIP(target.host) === 0 ? 'a name that was not looked up' : 'no address of this host';
  const text = `${name} leads to the gate's port at ${target.host}, which is ${doubt}`;
  return warn(
    text,
    `See that it is the gate${mayBeSite(port, places) ? ', and not the site' : ''}`,
  );
}

function adviceFor(virtual: number, entrances: Entrance[]): string {
  const needsTls = virtual === 443;
  const right = entrances.find(({ speaksTls }) => speaksTls === needsTls);
  if (right) return `Point it at ${formatEndpoint(right.at)}, or remove it`;
  const flags = needsTls ? '--tls-cert, --tls-key and, beside a tor, --listen-tls' : '--listen';
  return `Remove it, or let the gate serve it: that takes ${flags}`;
}

/** For the service that has the gate's name, and no port at the gate. */
export function judgeNamesake(service: Service, name: string, places: Places): Finding[] {
  const text = `${service.keys} is ${name}, and none of its ports leads to the gate`;
  return [
    fail(text, 'Point that service at the gate, since a new one has another address'),
    ...service.ports.flatMap((port) => judgePort(port, service, places) ?? []),
  ];
}

/** For a backend of the gate's front with no port at the gate. It may have a gate of its own. */
export function judgeSibling(service: Service, front: string, site: Endpoint): Finding[] {
  return service.ports.flatMap((port) => {
    const { virtual, target } = port;
    const found = judgeOtherService({ ...service, ports: [port] }, site, true);
    if (found.length > 0 || NOT_WEB.has(virtual)) return found;
    const text = `port ${virtual} of ${service.keys} leads visitors of ${front} to ${formatEndpoint(target)}, past this gate`;
    return [warn(text, 'See that this backend has a gate of its own')];
  });
}

/** For a service with no port at the gate. An operator may keep one as a private way in. */
export function judgeOtherService(service: Service, site: Endpoint, isPublic: boolean): Finding[] {
  return service.ports.flatMap(({ virtual, target }) => {
    const name = `port ${virtual} of ${service.keys}`;
    const fix = 'Point it at the gate, unless its address is private';
    if (!leadsTo(target, site)) {
      const text = `${name} leads to ${formatEndpoint(target)}, past the gate, and that may be the site`;
      return mayBeOneServer(target, site) ? [warn(text, fix)] : [];
    }
    const text = `${name} leads straight to the site, past the gate`;
    return [isPublic ? fail(text, 'Point it at the gate, or remove it') : warn(text, fix)];
  });
}
