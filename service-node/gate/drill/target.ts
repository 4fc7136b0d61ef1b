/** What a drill may be aimed at: paths of one site, on loopback or a Unix socket. */

import { connect } from 'node:net';
import { invalid } from '../../../sdk-ts/errors.js';
import { GATE_PREFIX, ROUTES } from '../../../sdk-ts/wire/names.js';
import { codeOf } from '../../common/errors.js';
import { formatEndpoint, isLocal } from '../../common/http/endpoint.js';
import { mustBe } from '../../common/values.js';
import { endpointOf, leadsTo } from '../checkup/endpoints.js';
import type { GivenSettings } from '../settings/schema.js';

const MAX_PATH_LENGTH = 2000;
const CONNECT_MS = 2000;

export function nameOf(upstream: URL): string {
  return upstream.protocol === 'unix:' ? formatEndpoint(endpointOf(upstream)) : upstream.origin;
}

/** Judges the parsed address, which is the one that is dialled. It contacts nothing. */
export function checkTarget(upstream: URL, given: GivenSettings = {}): void {
  if (upstream.protocol !== 'unix:' && !isLocal(upstream)) {
    throw invalid(
      `a drill floods its site, so that must be on loopback or a Unix socket, such as http://127.0.0.1:3000, and ${upstream.origin} is not`,
    );
  }
  const { listen, listenTls, admin } = given;
  if ([listen, listenTls, admin].some((own) => own && leadsTo(endpointOf(upstream), own))) {
    throw invalid(`${nameOf(upstream)} is the gate's own address: give --upstream the site's`);
  }
}

/** Puts an address in place of `localhost`, which a hosts file or DNS could point anywhere. */
export async function withoutName(upstream: URL): Promise<URL> {
  const at = endpointOf(upstream);
  if ('path' in at || at.host !== 'localhost') return upstream;
  const isIPv6 = !(await accepts('127.0.0.1', at.port)) && (await accepts('::1', at.port));
  return Object.assign(new URL(upstream), { hostname: isIPv6 ? '[::1]' : '127.0.0.1' });
}

/** A server whose backlog is full is silent, and counts as there. */
function accepts(host: string, port: number): Promise<boolean> {
  const socket = connect({ host, port, timeout: CONNECT_MS });
  return new Promise<boolean>((resolve) => {
    socket.on('connect', () => resolve(true)).on('timeout', () => resolve(true));
    socket.on('error', (error) => resolve(codeOf(error) === 'ECONNRESET'));
  }).finally(() => socket.destroy());
}

/** A path and query, encoded as a browser would send them. */
export function parsePath(text: string): string {
  if (!/^\/(?![/\\])[^\p{Cc}\ufffd]*$/u.test(text)) {
    mustBe('a path in UTF-8 that begins with one /, such as /search?q=tor');
  }
  const url = new URL(text, 'http://localhost');
  const path = url.pathname + url.search;
  if (path.length > MAX_PATH_LENGTH) mustBe(`at most ${MAX_PATH_LENGTH} characters long`);
  return isGatePath(url) ? mustBe("a path of the site's, not of the gate's") : path;
}

export function isGatePath({ pathname }: URL): boolean {
  return pathname.startsWith(GATE_PREFIX) || pathname === ROUTES.directory;
}
