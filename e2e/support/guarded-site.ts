/** A site behind a real gate, in this process, with a log of what each of the two was asked. */

import { mkdtemp, rm } from 'node:fs/promises';
import type { IncomingHttpHeaders, IncomingMessage, RequestListener, Server } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HEADERS, ROUTES } from '../../sdk-ts/wire/names.js';
import { listen } from '../../service-node/common/http/listener.js';
import { createSampleSite } from '../../service-node/demo/site/site.js';
import { type Gate, openGate } from '../../service-node/gate/reverse-proxy.js';
import type { GivenSettings } from '../../service-node/gate/settings/schema.js';
import { type Listening, listenOnLoopback } from './servers.js';

export interface Logged {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
}

export interface GuardedSite extends Listening {
  gate: Gate;
  atGate: Logged[];
  atSite: Logged[];
  /** How many times work has been handed in. */
  issuances(): number;
}

export interface GuardedSiteOptions extends Omit<GivenSettings, 'site'> {
  site?: Server;
  proxyProtocol?: boolean;
  /** Stands before the gate, to play a browser or a network that misbehaves. */
  intercept?: (gate: RequestListener) => RequestListener;
}

export function logInto(log: Logged[]): (request: IncomingMessage) => void {
  return ({ method = '', url = '', headers }) => log.push({ method, url, headers: { ...headers } });
}

/** Has each page need `tokens`, as in a paid flood. The gate's own rate would fall within seconds. */
export function fixRate({ gate }: GuardedSite, tokens: number): void {
  const { tariff } = gate.policy;
  tariff.need = () => tokens;
  tariff.isAffordable = ({ demand, paid }, balance) =>
    demand.kind !== 'page' || balance.tokens + paid > tokens - 1;
}

export async function startGuardedSite(options: GuardedSiteOptions = {}): Promise<GuardedSite> {
  const { site = createSampleSite(), proxyProtocol, intercept, ...live } = options;
  const [atGate, atSite]: [Logged[], Logged[]] = [[], []];
  const upstream = await listenOnLoopback(site.on('request', logInto(atSite)));

  const data = await mkdtemp(join(tmpdir(), 'postern-e2e-'));
  const settings = { mode: 'siege', price: 32, ...live, data } as const;
  const gate = await openGate(
    { ...settings, upstream: new URL(`http://127.0.0.1:${upstream.port}`) },
    console.error,
  );
  const handle = intercept?.(gate.handle) ?? gate.handle;
  const listener = await listen(
    (request, response) => {
      logInto(atGate)(request);
      handle(request, response);
    },
    { host: '127.0.0.1', port: 0, proxyProtocol, log: console.error },
  );

  return {
    port: Number(listener.address.split(':')[1]),
    gate,
    atGate,
    atSite,
    issuances: () =>
      atGate.filter(({ url, headers }) => url === ROUTES.issue || HEADERS.work in headers).length,
    async close() {
      await listener.close();
      await Promise.all([gate.close(), upstream.close()]);
      await rm(data, { recursive: true });
    },
  };
}
