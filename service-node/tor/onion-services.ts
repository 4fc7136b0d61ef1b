/** The onion services that tor's settings describe. */

import type { Endpoint } from '../common/http/endpoint.js';
import type { TorSetting } from './torrc-reader.js';
import { unquote } from './torrc-syntax.js';

export interface ServicePort {
  /** The port of the onion address. */
  virtual: number;
  target: Endpoint;
}

export interface Service {
  /** The `HiddenServiceDir`. */
  keys: string;
  ports: ServicePort[];
  sendsProxyLine: boolean;
  proofOfWork: boolean;
}

/** Each line belongs to the `HiddenServiceDir` above it. */
export function servicesIn(settings: TorSetting[]): Service[] {
  const services: Service[] = [];
  for (const [key, value] of settings) {
    if (key === 'hiddenservicedir') {
      services.push({ keys: value, ports: [], sendsProxyLine: false, proofOfWork: false });
    }
    const service = services.at(-1);
    if (!service) continue;
    if (key === 'hiddenserviceport') service.ports.push(parsePort(value));
    if (key === 'hiddenserviceexportcircuitid') service.sendsProxyLine = /^haproxy$/i.test(value);
    if (key === 'hiddenservicepowdefensesenabled') service.proofOfWork = value === '1';
  }
  return services;
}

/** `VIRTUAL [TARGET]`, where the target's host is by default 127.0.0.1, and its port the same. */
function parsePort(value: string): ServicePort {
  const [, virtual, target = ''] = /^(\d+)(?:\s+(.*))?$/s.exec(value.trim()) ?? [];
  if (virtual !== undefined && target.startsWith('unix:')) {
    const path = target.slice('unix:'.length);
    return { virtual: Number(virtual), target: { path: unquote(path)?.value ?? path } };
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
