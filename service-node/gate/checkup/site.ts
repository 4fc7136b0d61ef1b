import { formatEndpoint } from '../../common/http/endpoint.js';
import { type Finding, fail, ok, type Plan, skip, warn } from './plan.js';
import { endpointOf, isWildcard, leadsTo, type Outcome, probe } from './probe.js';

export async function checkSite({ upstream, listen }: Plan): Promise<Finding[]> {
  if (!upstream) return [skip('with --check, only the front server knows the site')];
  const at = endpointOf(upstream);
  const name = 'path' in at ? formatEndpoint(at) : upstream.origin;
  if (listen && !isWildcard(listen) && leadsTo(at, listen)) {
    return [fail(`${name} is the gate's own address`, 'Give --listen another than the site has')];
  }

  const request = { at, path: '/', usesTls: upstream.protocol === 'https:' };
  const outcome = await probe(request);
  if (outcome.kind === 'unreachable') {
    const mend = /CERT|UNABLE_TO_VERIFY/.test(outcome.code ?? '')
      ? 'Name the site as its certificate does, and any private authority in NODE_EXTRA_CA_CERTS'
      : 'Start the site, or correct --upstream';
    return [fail(`cannot reach ${name}: ${outcome.reason}`, mend)];
  }
  if (!isUnderstood(outcome) && isUnderstood(await probe({ ...request, proxyLine: true }))) {
    const mend = "Switch that off in the site's server: in nginx, drop proxy_protocol from listen";
    return [fail(`${name} expects a PROXY line, and the gate sends none`, mend)];
  }
  if (outcome.kind !== 'answer') {
    const mend = "See that it is the site's HTTP port, and answers whatever the Host header";
    return [fail(`${name} gives no HTTP answer: ${outcome.reason}`, mend)];
  }
  const text = `${name} answers HEAD / with status ${outcome.status}`;
  return [isUnderstood(outcome) && outcome.status < 500 ? ok(text) : warn(text, 'Read its log')];
}

function isUnderstood(outcome: Outcome): boolean {
  return outcome.kind === 'answer' && outcome.status !== 400;
}
