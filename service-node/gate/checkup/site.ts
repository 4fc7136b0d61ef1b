/** Asks the site for its front page, as the gate would for a visitor. */

import type { ConnectionOptions } from 'node:tls';
import { formatEndpoint } from '../../common/http/endpoint.js';
import { tlsNaming } from '../http/site-tls.js';
import { endpointOf, isWildcard, leadsTo } from './endpoints.js';
import { nameVisited } from './name.js';
import { type Finding, fail, ok, type Plan, skip, warn } from './plan.js';
import { type Outcome, type Probe, probe } from './probe.js';

const NOT_FOR_NAME = 'ERR_TLS_CERT_ALTNAME_INVALID';

export async function checkSite(plan: Plan): Promise<Finding[]> {
  const { upstream, listen, listenTls } = plan;
  if (!upstream) return [skip('with --check, only the front server knows the site')];
  const at = endpointOf(upstream);
  const name = 'path' in at ? formatEndpoint(at) : upstream.origin;
  for (const [flag, own] of Object.entries({ '--listen': listen, '--listen-tls': listenTls })) {
    if (own && !isWildcard(own) && leadsTo(at, own)) {
      return [fail(`${name} is the gate's own address`, `Give ${flag} another than the site has`)];
    }
  }

  const host = await nameVisited(plan);
  const request: Probe = { at, path: '/', host };
  if (upstream.protocol !== 'https:' || 'path' in at) return [await judge(name, request)];
  const { checkedFor, ...tls } = tlsNaming(at.host, host);
  if (checkedFor === '') return judgeUnderAnyName(name, request);
  return [await judge(name, { ...request, tls })];
}

/** The gate will ask for each visitor's `Host`, which is not known here. */
async function judgeUnderAnyName(name: string, request: Probe): Promise<Finding[]> {
  const outcome = await probe({ ...request, tls: {} });
  const fix = 'Give --site, so that this can be tested';
  if (outcome.kind === 'no-handshake' && /UNRECOGNIZED_NAME/.test(outcome.code ?? '')) {
    return [warn(`${name} speaks TLS only under a name that it knows`, fix)];
  }
  if (outcome.kind !== 'no-handshake' || outcome.code !== NOT_FOR_NAME) {
    return [await judge(name, { ...request, tls: {} }, outcome)];
  }
  let names = '';
  const tls: ConnectionOptions = {
    checkServerIdentity(_, { subjectaltname, subject }) {
      names = subjectaltname ?? String(subject?.CN ?? 'no name');
      return undefined;
    },
  };
  const answer = await judge(name, { ...request, tls });
  const risk = `its certificate is for ${names}, and a visitor who asks for another name gets 502`;
  return answer.level === 'fail' ? [answer] : [answer, warn(risk, fix)];
}

async function judge(name: string, request: Probe, known?: Outcome): Promise<Finding> {
  const outcome = known ?? (await probe(request));
  if (outcome.kind === 'unreachable') {
    return fail(`cannot reach ${name}: ${outcome.reason}`, 'Start the site, or correct --upstream');
  }
  if (outcome.kind === 'no-handshake' && /CERT|UNABLE_TO_VERIFY/.test(outcome.code ?? '')) {
    return fail(
      `cannot reach ${name}: ${outcome.reason}`,
      adviceOnCertificate(outcome.code, request),
    );
  }
  if (!isUnderstood(outcome) && isUnderstood(await probe({ ...request, proxyLine: true }))) {
    const fix = "Switch that off in the site's server: in nginx, drop proxy_protocol from listen";
    return fail(`${name} expects a PROXY line, and the gate sends none`, fix);
  }
  if (outcome.kind === 'no-handshake') {
    const asked = request.tls?.servername ? ` for ${request.tls.servername}` : '';
    const fix = 'See that it serves that name, or else write http:// in --upstream';
    return fail(`${name} gives no TLS answer${asked}: ${outcome.code ?? outcome.reason}`, fix);
  }
  if (outcome.kind !== 'answer') {
    const asked = request.host ?? 'whatever the Host header';
    const fix = `See that it is the site's HTTP port, and answers ${request.host ? 'for ' : ''}${asked}`;
    return fail(`${name} gives no HTTP answer: ${outcome.reason}`, fix);
  }
  const text = `${name} answers HEAD / with status ${outcome.status}`;
  const isWell = isUnderstood(outcome) && outcome.status < 500 && outcome.status !== 421;
  return isWell ? ok(text) : warn(text, 'Read its log');
}

function adviceOnCertificate(code: string | undefined, { host }: Probe): string {
  if (code === NOT_FOR_NAME) return 'Give it a certificate for that name, or correct the name';
  if (code === 'CERT_HAS_EXPIRED') return 'Renew its certificate';
  if (code === 'CERT_NOT_YET_VALID') return "Check this host's clock";
  const orName = host === undefined ? ', or give --site if that name has another certificate' : '';
  return `Name any private authority in NODE_EXTRA_CA_CERTS${orName}`;
}

export function isUnderstood(outcome: Outcome): boolean {
  return outcome.kind === 'answer' && outcome.status !== 400;
}
