/** Finds out what tor is set to do. No tor is started, and none is told anything. */

import { join } from 'node:path';
import { messageOf } from '../../../sdk-ts/errors.js';
import { formatEndpoint } from '../../common/http/endpoint.js';
import { TorControl } from '../../tor/control.js';
import { withPassword } from '../../tor/credentials.js';
import { TorError, type TorErrorCode } from '../../tor/errors.js';
import { hasProofOfWork, serviceLines } from '../../tor/service-lines.js';
import { askServiceSettings, parseTorrc, readTorrc, servicesIn } from '../../tor/torrc-reader.js';
import { statIfThere } from './files.js';
import { type Finding, fail, ok, type Plan, skip } from './plan.js';
import { TIMEOUT_MS } from './probe.js';
import { judgeServices, NO_MODULE } from './services.js';

const START_TOR = 'Start or reload tor with that ControlPort, or correct --tor-control';
const CONTROL_FIXES: Partial<Record<TorErrorCode, string>> = {
  tor_refused: 'Give the right password, or else none and let tor offer its cookie',
  tor_bad_input: "Put the gate's user in tor's group, and set CookieAuthFileGroupReadable 1",
};

export async function checkTorrc({ torrc, listen, ...plan }: Plan): Promise<Finding[]> {
  if (torrc === undefined || !listen) return [];
  return judgeServices(servicesIn(await readTorrc(torrc)), { ...plan, listen });
}

export async function checkTor(plan: Plan): Promise<Finding[]> {
  const findings = plan.onion ? await checkOwnTor(plan) : [];
  if (plan.torControl) return [...findings, ...(await checkRunningTor(plan))];
  if (plan.onion) return findings;
  if (plan.torrc === undefined) return [skip('give --torrc FILE or --tor-control to test it')];
  return [await checkModule().catch(() => skip('there is no tor on PATH to ask for its modules'))];
}

async function checkModule(): Promise<Finding> {
  return (await hasProofOfWork()) ? ok('the tor on PATH was built with proof of work') : NO_MODULE;
}

async function checkRunningTor({ listen, ...plan }: Plan): Promise<Finding[]> {
  const address = await withPassword(plan);
  if (!address || !listen) return [];
  let control: TorControl;
  try {
    control = await TorControl.connect({ address, timeoutMs: TIMEOUT_MS });
  } catch (error) {
    const fix = error instanceof TorError ? CONTROL_FIXES[error.code] : undefined;
    const text = `${formatEndpoint(address)}: ${messageOf(error).replace(/\.$/, '')}`;
    return [fail(text, fix ?? START_TOR)];
  }
  const services = servicesIn(await askServiceSettings(control).finally(() => control.close()));
  const findings = judgeServices(services, { ...plan, listen }).map((it) =>
    it.level === 'fail' ? { ...it, text: `${it.text}. An edit counts once tor is reloaded` } : it,
  );
  // A tor that lacks the module refuses the setting, so one that runs with it has the module.
  if (services.some(({ proofOfWork }) => proofOfWork)) return findings;
  return (await hasProofOfWork().catch(() => true)) ? findings : [...findings, NO_MODULE];
}

async function checkOwnTor({ data, torrcExtra, ...plan }: Plan): Promise<Finding[]> {
  const findings = [await checkModule()];
  const [keys, listen] = [join(data, 'onion'), { path: join(data, 'tor', 'gate') }];
  if (((await statIfThere(keys))?.mode ?? 0) & 0o077) {
    findings.push(fail(`tor refuses ${keys}, which is open to others`, `Run: chmod 700 ${keys}`));
  }
  if (torrcExtra === undefined) return findings;
  const own = parseTorrc(serviceLines({ keys, gate: listen, proofOfWork: true }).join('\n'));
  const services = servicesIn([...own, ...(await readTorrc(torrcExtra))]);
  return [...findings, ...judgeServices(services, { ...plan, listen, proxyProtocol: true })];
}
