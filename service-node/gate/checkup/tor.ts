/** Finds out what tor is set to do. No tor is started, and none is told anything. */

import { join } from 'node:path';
import { messageOf } from '../../../sdk-ts/errors.js';
import { type Endpoint, formatEndpoint } from '../../common/http/endpoint.js';
import { TorControl } from '../../tor/control.js';
import { withPassword } from '../../tor/credentials.js';
import { TorError, type TorErrorCode } from '../../tor/errors.js';
import { hasProofOfWork, serviceLines } from '../../tor/service-lines.js';
import { askServiceSettings, parseTorrc, readTorrc, servicesIn } from '../../tor/torrc-reader.js';
import { judgeAddress, missingFronts } from './addresses.js';
import { endpointOf } from './endpoints.js';
import { statIfThere } from './files.js';
import { nameServed, ownKeysIn } from './name.js';
import { type Finding, fail, ok, type Plan, skip } from './plan.js';
import type { Entrance } from './ports.js';
import { TIMEOUT_MS } from './probe.js';
import { type GateFacts, judgeServices, NO_MODULE, needsProofOfWork } from './services.js';

const START_TOR = 'Start or reload tor with that ControlPort, or correct --tor-control';
const CONTROL_FIXES: Partial<Record<TorErrorCode, string>> = {
  tor_refused: 'Give the right password, or else none and let tor offer its cookie',
  tor_bad_input: "Put the gate's user in tor's group, and set CookieAuthFileGroupReadable 1",
};

export async function checkTorrc(plan: Plan): Promise<Finding[]> {
  if (plan.torrc === undefined) return [];
  const services = servicesIn(await readTorrc(plan.torrc));
  const findings = await judgeServices(services, await besideTor(plan));
  return findings.length > 0 ? findings : [ok(`no service in ${plan.torrc} leads to the site`)];
}

export async function checkTor(plan: Plan): Promise<Finding[]> {
  const findings = plan.onion ? await checkOwnTor(plan) : [];
  if (plan.torControl) return [...findings, ...(await checkRunningTor(plan))];
  if (plan.onion) return findings;
  if (plan.torrc === undefined) return [skip('give --torrc FILE or --tor-control to test it')];
  const services = await readTorrc(plan.torrc)
    .then(servicesIn)
    .catch(() => []);
  if (!needsProofOfWork(services, await besideTor(plan))) return [];
  return [await checkModule().catch(() => skip('there is no tor on PATH to ask for its modules'))];
}

/** The gate as a tor other than its own sees it. */
async function besideTor(plan: Plan): Promise<GateFacts> {
  const { listen, listenTls, proxyProtocol = false, upstream, onionKeys } = plan;
  const name = await nameServed(plan);
  // Beside its own tor, a gate serves no other onion address unless it is told one.
  const isSecond = plan.onion && plan.site === undefined;
  const only = isSecond ? plan.onionAddress : name;
  const names = only === undefined ? (isSecond ? [] : undefined) : [only];
  const entrances = entrancesAt(listen, listenTls, proxyProtocol);
  return { entrances, site: upstream && endpointOf(upstream), name, names, onionKeys };
}

function entrancesAt(
  plain: Endpoint | undefined,
  tls: Endpoint | undefined,
  expectsProxyLine: boolean,
): Entrance[] {
  return [
    ...(plain ? [{ at: plain, speaksTls: false, expectsProxyLine }] : []),
    ...(tls ? [{ at: tls, speaksTls: true, expectsProxyLine }] : []),
  ];
}

async function checkModule(): Promise<Finding> {
  return (await hasProofOfWork()) ? ok('the tor on PATH was built with proof of work') : NO_MODULE;
}

async function checkRunningTor(plan: Plan): Promise<Finding[]> {
  const address = await withPassword(plan);
  if (!address) return [];
  let control: TorControl;
  try {
    control = await TorControl.connect({ address, timeoutMs: TIMEOUT_MS });
  } catch (error) {
    const fix = error instanceof TorError ? CONTROL_FIXES[error.code] : undefined;
    const text = `${formatEndpoint(address)}: ${messageOf(error).replace(/\.$/, '')}`;
    return [fail(text, fix ?? START_TOR)];
  }
  const services = servicesIn(await askServiceSettings(control).finally(() => control.close()));
  const gate = await besideTor(plan);
  const findings = (await judgeServices(services, gate)).map((it) =>
    it.level === 'fail' ? { ...it, text: `${it.text}. An edit counts once tor is reloaded` } : it,
  );
  // A tor that lacks the module refuses the setting, so one that runs with it has the module.
  if (services.some(({ proofOfWork }) => proofOfWork)) return findings;
  if (!needsProofOfWork(services, gate)) return findings;
  return (await hasProofOfWork().catch(() => true)) ? findings : [...findings, NO_MODULE];
}

async function checkOwnTor(plan: Plan): Promise<Finding[]> {
  const { data, torrcExtra, tlsCert } = plan;
  const keys = ownKeysIn(data);
  const gate = { path: join(data, 'tor', 'gate') };
  const tlsGate = tlsCert === undefined ? undefined : { path: join(data, 'tor', 'tls') };
  const own = parseTorrc(serviceLines({ keys, gate, tlsGate, proofOfWork: true }).join('\n'));
  const extra = torrcExtra === undefined ? [] : await readTorrc(torrcExtra);
  const services = servicesIn([...own, ...extra]);
  const { entrances: others, ...beside } = await besideTor(plan);
  const names = beside.name === undefined ? undefined : [beside.name];
  const facts = { ...beside, entrances: entrancesAt(gate, tlsGate, true), others, names };

  const module = await checkModule();
  const findings = needsProofOfWork(services, facts) ? [module] : [];
  const folder = await statIfThere(keys);
  if ((folder?.mode ?? 0) & 0o077) {
    findings.push(fail(`tor refuses ${keys}, which is open to others`, `Run: chmod 700 ${keys}`));
  }
  const [service] = services;
  if (service?.isBackend && !folder) return [...findings, missingFronts(keys)];
  // Without extra lines the ports are the gate's own doing, and only the folder can be wrong.
  if (service && extra.length === 0) return [...findings, ...(await judgeAddress(service, names))];
  return [...findings, ...(await judgeServices(services, facts))];
}
