/** Where each port of an onion service leads: to the gate, or round it. */

import { isIP } from 'node:net';
import { type Endpoint, formatEndpoint } from '../../common/http/endpoint.js';
import type { Service } from '../../tor/torrc-reader.js';
import { isOfThisHost, isWildcard, leadsTo, mayBeOneServer } from './endpoints.js';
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
  site: Endpoint;
}

/** SSH, mail, IRC, XMPP, git, Gopher, Gemini, Mumble and coin nodes, which a gate has no part in. */
const NOT_WEB = new Set([
  22, 25, 70, 110, 143, 465, 587, 993, 995, 1965, 5222, 5223, 5269, 6667, 6697, 8333, 9418, 9735,
  18_080, 18_083, 64_738,
]);

export function entranceOf({ target }: Port, entrances: Entrance[]): Entrance | undefined {
  return entrances.find(({ at }) => leadsTo(target, at));
}

/** What is wrong with one port of a service that has some port at the gate. */
export function judgePort(port: Port, service: Service, places: Places): Finding | undefined {
  const { entrances, site } = places;
  const { virtual, target } = port;
  const [name, to] = [`port ${virtual} of ${service.keys}`, formatEndpoint(target)];
  const entrance = entranceOf(port, entrances);
  if (entrance) return judgeEntrance(name, port, entrance, entrances);

  const twins = service.ports.filter((it) => it.virtual === virtual);
  if (twins.some((it) => entranceOf(it, entrances))) {
    const text = `${name} also leads to ${to}, past the gate, and tor picks a target at random`;
    return fail(text, 'Remove that HiddenServicePort line');
  }
  const fix = adviceFor(virtual, entrances);
  if (leadsTo(target, site)) return fail(`${name} leads straight to the site, past the gate`, fix);
  if (virtual === 80 || virtual === 443) return fail(`${name} leads to ${to}, past the gate`, fix);
  if (mayBeOneServer(target, site)) {
    return warn(`${name} leads to ${to}, past the gate, and that may be the site`, fix);
  }
  if (NOT_WEB.has(virtual)) return undefined;
  return warn(`${name} leads to ${to}, past the gate`, 'If it serves the site, remove that line');
}

function judgeEntrance(
  name: string,
  { virtual, target }: Port,
  { at, speaksTls }: Entrance,
  entrances: Entrance[],
): Finding | undefined {
  if (virtual === (speaksTls ? 80 : 443)) {
    const [gate, browser] = speaksTls ? ['TLS', 'plain HTTP'] : ['plain HTTP', 'TLS'];
    const text = `${name} leads to where the gate speaks ${gate}, and browsers speak ${browser} there`;
    return fail(text, adviceFor(virtual, entrances));
  }
  if (!isWildcard(at) || isOfThisHost(target) || 'path' in target) return undefined;
  const doubt =
    isIP(target.host) === 0 ? 'a name that was not looked up' : 'no address of this host';
  const text = `${name} leads to the gate's port at ${target.host}, which is ${doubt}`;
  return warn(text, 'See that it is the gate');
}

function adviceFor(virtual: number, entrances: Entrance[]): string {
  const needsTls = virtual === 443;
  const right = entrances.find(({ speaksTls }) => speaksTls === needsTls);
  if (right) return `Point it at ${formatEndpoint(right.at)}, or remove it`;
  const flags = needsTls ? '--tls-cert, --tls-key and, beside a tor, --listen-tls' : '--listen';
  return `Remove it, or let the gate serve it: that takes ${flags}`;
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
