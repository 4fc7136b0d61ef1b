/** Whether tor's onion services agree with the gate. */

import { resolve } from 'node:path';
import { isOnion } from '../../../sdk-ts/wire/names.js';
import { type Endpoint, formatEndpoint } from '../../common/http/endpoint.js';
import { frontsIn, ownAddressIn } from '../../tor/service-folder.js';
import type { Service } from '../../tor/torrc-reader.js';
import { canLookInto, judgeAddress } from './addresses.js';
import { type Finding, fail, ok, skip, warn } from './plan.js';
import {
  type Entrance,
  entranceOf,
  judgeNamesake,
  judgeOtherService,
  judgePort,
  judgeSibling,
  mayBeSite,
  type Places,
  type Port,
} from './ports.js';

/** The gate, as one tor sees it. */
export interface GateFacts {
  /** That tor must lead to each of these. */
  entrances: Entrance[];
  /** Those that are meant for another. */
  others?: Entrance[];
  /** Undefined with `--check`. */
  site: Endpoint | undefined;
  /** The name that the gate is known by. */
  name: string | undefined;
  /** The names that `entrances` serve, unless they serve any. */
  names: string[] | undefined;
  onionKeys?: string | undefined;
}

const EXPORT = '"HiddenServiceExportCircuitID haproxy"';
const EXPECT_OR_DROP = `Give the gate --proxy-protocol, or drop ${EXPORT}`;
const POW = '"HiddenServicePoWDefensesEnabled 1"';
const EXPOSED = 'so a flood of introductions can stop it before the gate sees a request';

export const NO_MODULE = fail(
  `the tor on PATH has no proof of work, ${EXPOSED}`,
  `Install one whose "tor --list-modules" shows "pow: yes", such as Debian's, and set ${POW}`,
);

export async function judgeServices(services: Service[], gate: GateFacts): Promise<Finding[]> {
  const { site } = gate;
  if (!site) return behindFrontServer(services, gate);
  const gated = servicesOf(services, gate);
  const findings: Finding[] = [];
  for (const service of gated) findings.push(...(await judgeGated(service, gate, site)));
  for (const entrance of gate.entrances) {
    if (!gated.some((service) => reaches(service, { entrances: [entrance], site }))) {
      findings.push(unreached(entrance));
    }
  }
  if (gated.length > 1) {
    const text = `${gated.length} services lead to one gate, and its keys show that they are one`;
    findings.push(warn(text, 'If that is a secret, give each a gate of its own'));
  }
  for (const service of services.filter((it) => !gated.includes(it))) {
    findings.push(...(await judgeUngated(service, gated, gate, site)));
  }
  return findings;
}

async function judgeUngated(
  service: Service,
  gated: Service[],
  gate: GateFacts,
  site: Endpoint,
): Promise<Finding[]> {
  const [{ keys, ports, isBackend }, { name, entrances }] = [service, gate];
  const own = await ownAddressIn(keys).catch(() => undefined);
  if (name !== undefined && own === name) return judgeNamesake(service, name, gate);
  const served = [name, ...(await Promise.all(gated.map(frontsOf))).flat()];
  const front = (await frontsOf(service)).find((it) => served.includes(it));
  if (front !== undefined) return judgeSibling(service, front, site);

  // A way to the site is no private one if there is no other.
  const isOnlyWay = gated.length === 0 && entrances.length > 0;
  const findings = judgeOtherService(service, site, isBackend || isOnlyWay);
  const isWeb = ports.some(({ virtual }) => virtual === 80 || virtual === 443);
  const mayBeNamesake = isWeb && entrances.length > 0 && isOnion(name ?? '') && !canLookInto(keys);
  if (findings.length > 0 || !mayBeNamesake) return findings;
  return [
    skip(`cannot look into ${keys}, which leads past the gate, to see that it is not ${name}`),
  ];
}

async function frontsOf({ keys, isBackend }: Service): Promise<string[]> {
  return isBackend ? frontsIn(keys).catch(() => []) : [];
}

/** Behind Onionbalance it has no use, so a tor need not have it. */
export function needsProofOfWork(services: Service[], gate: GateFacts): boolean {
  const meant = servicesOf(services, gate);
  return meant.length === 0 || meant.some(({ isBackend }) => !isBackend);
}

/** With `--check`, tor leads to a server whose address the gate does not know. */
function servicesOf(services: Service[], gate: GateFacts): Service[] {
  const { site, entrances, others = [], onionKeys } = gate;
  const places = { entrances: [...entrances, ...others], site };
  if (site) return services.filter((service) => reaches(service, places));
  const named = services.filter(({ keys }) => resolve(keys) === onionKeys);
  // Under Onionbalance, `--onion-keys` is the front's, which no service has.
  if (onionKeys !== undefined && named.length === 0) return services.filter((it) => it.isBackend);
  return onionKeys === undefined ? services : named;
}

function reaches({ ports }: Service, places: Places): boolean {
  return ports.some((port) => entranceOf(port, places));
}

function unreached({ at, speaksTls }: Entrance): Finding {
  const [gate, port] = [formatEndpoint(at), speaksTls ? 443 : 80];
  const fix = `Give the service "HiddenServicePort ${port} ${gate}": postern torrc prints its lines`;
  return fail(`no onion service leads to the gate at ${gate}`, fix);
}

async function judgeGated(service: Service, gate: GateFacts, site: Endpoint): Promise<Finding[]> {
  const places = { entrances: [...gate.entrances, ...(gate.others ?? [])], site };
  const faults = service.ports.flatMap((port) => {
    const finding = judgePort(port, service, places);
    const isStray = service.sendsProxyLine && !entranceOf(port, places);
    return (isStray && finding?.level !== 'fail' ? stray(port, service) : finding) ?? [];
  });
  const names = reaches(service, gate) ? gate.names : undefined;
  faults.push(...(await judgeAddress(service, names)));
  const agreement = judgeProxyLine(service, places);
  // "It leads to the gate" would approve of a service that also leads elsewhere.
  const isInDoubt =
    faults.some(({ level }) => level === 'fail') ||
    service.ports.some((it) => mayBeSite(it, places));
  const isMisleading = agreement.level === 'ok' && isInDoubt;
  return [...(isMisleading ? [] : [agreement]), ...faults, judgeProofOfWork(service)];
}

function stray({ virtual, target }: Port, { keys }: Service): Finding {
  return fail(
    `port ${virtual} of ${keys} leads to ${formatEndpoint(target)}, which gets the PROXY line too`,
    `Move it to a service of its own, or drop both ${EXPORT} and --proxy-protocol`,
  );
}

function judgeProxyLine({ keys, ports, sendsProxyLine }: Service, places: Places): Finding {
  const reached = ports.map((port) => entranceOf(port, places));
  if (reached.every((it) => !it || it.expectsProxyLine === sendsProxyLine)) {
    const how = sendsProxyLine ? 'the PROXY line on both sides' : 'no PROXY line on either side';
    return ok(`${keys} leads to the gate, with ${how}`);
  }
  if (sendsProxyLine) {
    return fail(`${keys} sends a PROXY line, and the gate expects none`, EXPECT_OR_DROP);
  }
  const fix = reached.includes(undefined)
    ? `Drop --proxy-protocol, since ${EXPORT} would reach the service's other ports too`
    : `Add ${EXPORT} below its HiddenServiceDir, or drop --proxy-protocol`;
  return fail(`the gate expects a PROXY line, and ${keys} sends none`, fix);
}

function judgeProofOfWork({ keys, proofOfWork, isBackend }: Service): Finding {
  if (isBackend) {
    const text = `${keys} is behind Onionbalance, which tells no visitor of tor's proof of work, ${EXPOSED}`;
    return warn(text, "No setting mends that: add backends, and keep each one's address secret");
  }
  if (proofOfWork) return ok(`${keys} has tor's proof of work switched on`);
  const text = `${keys} has tor's proof of work switched off, ${EXPOSED}`;
  return fail(text, `Add ${POW} below its HiddenServiceDir, if that tor was built with it`);
}

async function behindFrontServer(services: Service[], gate: GateFacts): Promise<Finding[]> {
  const direct = services.filter((service) => reaches(service, gate));
  if (direct.length > 0) {
    const fault = 'leads to the gate, which with --check serves no site';
    return direct.map(({ keys }) => fail(`${keys} ${fault}`, 'Point it at the front server'));
  }
  const [service, another] = servicesOf(services, gate);
  if (!service) return [fail('there is no such onion service', 'Add it, for the front server')];
  if (another) return [skip('with --check, there is no telling which service is meant')];
  const targets = service.ports.map((it) => `${it.virtual} to ${formatEndpoint(it.target)}`);
  const text = `${service.keys} leads port ${targets.join(' and port ')}`;
  const fix = 'See that the front server asks the gate at each of these that serves the site';
  return [
    judgeProofOfWork(service),
    ...(await judgeAddress(service, gate.names)),
    ...(targets.length > 1 ? [warn(text, fix)] : []),
    skip('with --check, the PROXY line is between tor and the front server'),
  ];
}
