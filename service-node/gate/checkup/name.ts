/** The name under which visitors reach the site. */

import { isIP } from 'node:net';
import { join } from 'node:path';
import { faultInOnionHost } from '../../../sdk-ts/onion/host-fault.js';
import type { Endpoint } from '../../common/http/endpoint.js';
import { publicAddressesIn } from '../../tor/service-folder.js';
import { readTorrc, servicesIn } from '../../tor/torrc-reader.js';
import { impliedSite } from '../listeners.js';
import { endpointOf, leadsToGate } from './endpoints.js';
import { type Finding, type Plan, warn } from './plan.js';

export const ownKeysIn = (data: string): string => join(data, 'onion');

/** Undefined if the gate serves any name, or its own tor has yet to make one. */
export async function nameServed(plan: Plan): Promise<string | undefined> {
  try {
    if (!plan.onion) return await impliedSite(plan);
    return plan.site ?? (await publicAddressesIn(ownKeysIn(plan.data)))[0];
  } catch {
    // The checks of `publish` and `tor` say what is wrong with these files.
    return undefined;
  }
}

/** For a gate that serves any name, the address of the service that `--torrc` leads to it. */
export async function nameVisited(plan: Plan): Promise<string | undefined> {
  const { torrc, listen, listenTls, upstream } = plan;
  const served = await nameServed(plan);
  if (served !== undefined || torrc === undefined) return served;
  const isGate = (target: Endpoint): boolean =>
    [listen, listenTls].some(
      (at) => at && leadsToGate(target, at, upstream && endpointOf(upstream)),
    );
  try {
    const services = servicesIn(await readTorrc(torrc));
    const gated = services.find(({ ports }) => ports.some(({ target }) => isGate(target)));
    return gated && (await publicAddressesIn(gated.keys))[0];
  } catch {
    // The check of `torrc` says why.
    return undefined;
  }
}

export async function checkName({ site }: Plan): Promise<Finding[]> {
  const fault = site === undefined ? undefined : faultInOnionHost(site);
  if (fault === undefined) return [];
  return [warn(`visitors by any other name than ${site} get 421, and ${fault}`, 'Correct --site')];
}

/** A name as TLS has it: without its port. An IP address is none. */
export function hostOf(name: string | undefined): string | undefined {
  const host = name?.replace(/:\d+$/, '');
  return host === undefined || host.startsWith('[') || isIP(host) !== 0 ? undefined : host;
}
