/** The operator's servers: where they are, and one request to see how they answer. */

import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { type IncomingHttpHeaders, request } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { basename, dirname, join } from 'node:path';
import { connect as connectTls } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { messageOf } from '../../../sdk-ts/errors.js';
import { codeOf } from '../../common/errors.js';
import { type Endpoint, formatEndpoint } from '../../common/http/endpoint.js';
import { type Finding, fail, ok, type Plan, skip, warn } from './plan.js';

export const TIMEOUT_MS = 5000;

interface Probe {
  at: Endpoint;
  path: string;
  usesTls?: boolean;
  proxyLine?: boolean;
}

export type Outcome =
  | { kind: 'answer'; status: number; headers: IncomingHttpHeaders }
  | { kind: 'unreachable' | 'no-answer'; reason: string; code: string | undefined };

export async function probe({ at, path, usesTls, proxyLine }: Probe): Promise<Outcome> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const name = 'host' in at && isIP(at.host) === 0 ? { servername: at.host } : {};
  const socket: Socket = usesTls ? connectTls({ ...at, ...name }) : connect(at);
  let kind: 'unreachable' | 'no-answer' = 'unreachable';
  try {
    await once(socket, usesTls ? 'secureConnect' : 'connect', { signal });
    kind = 'no-answer';
    // It names no circuit, so a running gate holds nothing against any visitor.
    if (proxyLine) socket.write('PROXY UNKNOWN\r\n');
    const headers = { host: 'path' in at ? 'localhost' : formatEndpoint(at) };
    const outgoing = request({ method: 'HEAD', path, headers, createConnection: () => socket });
    const [response] = await once(outgoing.on('error', () => {}).end(), 'response', { signal });
    return { kind: 'answer', status: response.statusCode, headers: response.headers };
  } catch (error) {
    const code = codeOf(error);
    if (signal.aborted) return { kind, code, reason: `silent for ${TIMEOUT_MS / 1000} seconds` };
    // Node's error for a name with several addresses has a code and no message.
    return { kind, code, reason: messageOf(error).trim() || String(code) };
  } finally {
    socket.on('error', () => {}).destroy();
  }
}

export function endpointOf(site: URL): Endpoint {
  if (site.protocol === 'unix:') return { path: decodeURIComponent(site.pathname) };
  const port = Number(site.port || (site.protocol === 'https:' ? 443 : 80));
  return { host: urlToHttpOptions(site).hostname ?? '', port };
}

function isWildcard(at: Endpoint): boolean {
  return 'host' in at && (at.host === '0.0.0.0' || at.host === '::');
}

/** Whether a connection to `target` arrives at `listener`. No name is looked up. */
export function leadsTo(target: Endpoint, listener: Endpoint): boolean {
  if ('path' in target || 'path' in listener) {
    return 'path' in target && 'path' in listener && real(target.path) === real(listener.path);
  }
  const [from, to] = [target, listener].map(({ host }) =>
    host.toLowerCase().replace(/^localhost$/, '127.0.0.1'),
  );
  return target.port === listener.port && (from === to || isWildcard(listener));
}

/** Follows links in the folder only, such as /var/run, since the socket may not be there yet. */
function real(path: string): string {
  try {
    return join(realpathSync(dirname(path)), basename(path));
  } catch {
    return path;
  }
}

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
    const fix = /CERT|UNABLE_TO_VERIFY/.test(outcome.code ?? '')
      ? 'Name the site as its certificate does, and any private authority in NODE_EXTRA_CA_CERTS'
      : 'Start the site, or correct --upstream';
    return [fail(`cannot reach ${name}: ${outcome.reason}`, fix)];
  }
  if (!isUnderstood(outcome) && isUnderstood(await probe({ ...request, proxyLine: true }))) {
    const fix = "Switch that off in the site's server: in nginx, drop proxy_protocol from listen";
    return [fail(`${name} expects a PROXY line, and the gate sends none`, fix)];
  }
  if (outcome.kind !== 'answer') {
    const fix = "See that it is the site's HTTP port, and answers whatever the Host header";
    return [fail(`${name} gives no HTTP answer: ${outcome.reason}`, fix)];
  }
  const text = `${name} answers HEAD / with status ${outcome.status}`;
  return [isUnderstood(outcome) && outcome.status < 500 ? ok(text) : warn(text, 'Read its log')];
}

function isUnderstood(outcome: Outcome): boolean {
  return outcome.kind === 'answer' && outcome.status !== 400;
}
