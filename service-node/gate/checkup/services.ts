/** Whether tor's onion services agree with the gate. */

import { resolve } from 'node:path';
import { type Endpoint, formatEndpoint } from '../../common/http/endpoint.js';
import type { Service } from '../../tor/torrc-reader.js';
import { type Finding, fail, ok, type Plan, skip, warn } from './plan.js';
import { endpointOf, leadsTo } from './probe.js';

type GateAddress = Pick<Plan, 'upstream' | 'proxyProtocol' | 'onionKeys'> & { listen: Endpoint };

const EXPORT = '"HiddenServiceExportCircuitID haproxy"';
const EXPECT_OR_DROP = `Give the gate --proxy-protocol, or drop ${EXPORT}`;
const POW = '"HiddenServicePoWDefensesEnabled 1"';
const EXPOSED = 'so a flood of introductions can stop it before the gate sees a request';

export const NO_MODULE = fail(
  `the tor on PATH has no proof of work, ${EXPOSED}`,
  `Install one whose "tor --list-modules" shows "pow: yes", such as Debian's, and set ${POW}`,
);

export function judgeServices(services: Service[], gateAddress: GateAddress): Finding[] {
  const { listen, upstream, onionKeys } = gateAddress;
  if (!upstream) return behindFrontServer(services, onionKeys);
  const gate = formatEndpoint(listen);
  const gated = services.filter(({ ports }) => ports.some((it) => leadsTo(it.target, listen)));
  const findings = gated.flatMap((service) => [
    ...judgeProxyLine(service, gateAddress),
    judgeProofOfWork(service),
  ]);
  if (gated.length === 0) {
    const fix = `Give the service "HiddenServicePort 80 ${gate}": postern torrc prints its lines`;
    findings.push(fail(`no onion service leads to the gate at ${gate}`, fix));
  }
  if (gated.length > 1) {
    const text = `${gated.length} services lead to one gate, and its keys show that they are one`;
    findings.push(warn(text, 'If that is a secret, give each a gate of its own'));
  }
  for (const { keys, ports } of services) {
    for (const { virtual } of ports.filter((it) => leadsTo(it.target, endpointOf(upstream)))) {
      const text = `port ${virtual} of ${keys} leads straight to the site, past the gate`;
      findings.push(warn(text, 'Point it at the gate, unless its address is private'));
    }
  }
  return findings;
}

function judgeProxyLine(service: Service, { listen, proxyProtocol }: GateAddress): Finding[] {
  const { keys, ports, sendsProxyLine } = service;
  const others = ports.filter(({ target }) => !leadsTo(target, listen));
  if (!sendsProxyLine) {
    if (!proxyProtocol) return [ok(`${keys} leads to the gate, with no PROXY line on either side`)];
    const fix =
      others.length > 0
        ? `Drop --proxy-protocol, since ${EXPORT} would reach the service's other ports too`
        : `Add ${EXPORT} below its HiddenServiceDir, or drop --proxy-protocol`;
    return [fail(`the gate expects a PROXY line, and ${keys} sends none`, fix)];
  }
  const strays = others.map(({ virtual, target }) =>
    fail(
      `port ${virtual} of ${keys} leads to ${formatEndpoint(target)}, which gets the PROXY line too`,
      `Move it to a service of its own, or drop both ${EXPORT} and --proxy-protocol`,
    ),
  );
  const agreement = proxyProtocol
    ? ok(`${keys} leads to the gate, with the PROXY line on both sides`)
    : fail(`${keys} sends a PROXY line, and the gate expects none`, EXPECT_OR_DROP);
  return [agreement, ...strays];
}

function judgeProofOfWork({ keys, proofOfWork }: Service): Finding {
  if (proofOfWork) return ok(`${keys} has tor's proof of work switched on`);
  const text = `${keys} has tor's proof of work switched off, ${EXPOSED}`;
  return fail(text, `Add ${POW} below its HiddenServiceDir, if that tor was built with it`);
}

/** With `--check`, tor leads to a server whose address the gate does not know. */
function behindFrontServer(services: Service[], onionKeys: string | undefined): Finding[] {
  const isMeant = ({ keys }: Service): boolean => !onionKeys || resolve(keys) === onionKeys;
  const [service, another] = services.filter(isMeant);
  if (!service) return [fail('there is no such onion service', 'Add it, for the front server')];
  if (another) return [skip('with --check, there is no telling which service is meant')];
  return [
    judgeProofOfWork(service),
    skip('with --check, the PROXY line is between tor and the front server'),
  ];
}
