/** Tests that a gate reaches its site, and that a visitor through Tor reaches that gate. */

import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { base32nopad } from '@scure/base';
import { SocksClient } from 'socks';
import { anySignal, sleep, untilAborted } from '../../../sdk-ts/common/async.js';
import { Backoff } from '../../../sdk-ts/common/backoff.js';
import { messageOf } from '../../../sdk-ts/errors.js';
import { GATE_PREFIX, HEADERS } from '../../../sdk-ts/wire/names.js';
import { type Endpoint, formatEndpoint } from '../../common/http/endpoint.js';
import type { Log } from '../../common/log.js';
import { endpoint } from '../../common/values.js';
import type { TorControl } from '../../tor/control.js';
import { type Outcome, type Probe, probe } from '../checkup/probe.js';
import { type Account, asUser, run } from './commands.js';
import { SOCKS_PORT } from './control-port.js';
import type { SitePlan } from './site-plan.js';

/** The gate answers this itself, however flooded the site is, and names its token keys as it does. */
const OWN_PATH = `${GATE_PREFIX}checkup`;
/** Short at first: a tor that has just started may fetch its own old descriptor, and wait on that. */
const ATTEMPT_MS = { firstMs: 15_000, maxMs: 120_000 };
const PAUSE_MS = 2000;
const SITE_TRIES = 3;
const NO_ANSWER = 'tor has not got through to the address';

/** The certificate is not what is being tested, and nothing secret is sent. */
const tlsFor = ({ address }: SitePlan) => ({ rejectUnauthorized: false, servername: address });

function toGate(site: SitePlan, path: string): Probe {
  const at = site.listen ?? site.listenTls ?? site.roles.site;
  const tls = site.listen ? undefined : tlsFor(site);
  return { at, path, tls, host: site.address, proxyLine: site.proxyProtocol };
}

/** Whether the site answers through the gate. It throws if the site answers all but the gate. */
export async function testSite(site: SitePlan, signal: AbortSignal): Promise<boolean> {
  const { site: at, siteSpeaksTls } = site.roles;
  const direct = {
    at,
    path: '/',
    host: site.address,
    tls: siteSpeaksTls ? tlsFor(site) : undefined,
  };
  for (let tries = 0; tries < SITE_TRIES; tries++) {
    const gated = await untilAborted(probe(toGate(site, '/')), signal);
    if (gated.kind !== 'answer') return false;
    const refusal = gated.headers[HEADERS.refusal];
    if (refusal === undefined) return gated.status < 500;
    // A gate in siege mode asks for a token, which says nothing against the site.
    if (refusal !== 'site-down') return !String(refusal).startsWith('site-');
    if ((await untilAborted(probe(direct), signal)).kind !== 'answer') return false;
  }
  throw new Error(`the site answers at ${formatEndpoint(at)}, but the gate cannot reach it there`);
}

/** Tor's SOCKS ports. If it has none, it opens one until its next reload. */
export async function socksPortsOf(
  control: TorControl,
): Promise<{ ports: Endpoint[]; isNew: boolean }> {
  const list = async (): Promise<Endpoint[]> => {
    const names = (await control.getInfo('net/listeners/socks')).matchAll(/"([^"]+)"/g);
    return [...names].map(([, name = '']) => endpoint(name));
  };
  const ports = await list();
  if (ports.length > 0) return { ports, isNew: false };
  await control.command(`SETCONF ${SOCKS_PORT.join('=')}`);
  return { ports: await list(), isNew: true };
}

export const clientKeyFileIn = (keys: string): string =>
  join(keys, 'authorized_clients', 'postern-setup.auth');

/** Has the service admit its own tor from the next reload on. The private key is never stored. */
export async function addClientKey({ keys }: SitePlan, tor: Account): Promise<string> {
  const { x = '', d = '' } = generateKeyPairSync('x25519').privateKey.export({ format: 'jwk' });
  const path = clientKeyFileIn(keys);
  const line = `descriptor:x25519:${base32nopad.encode(Buffer.from(x, 'base64url'))}\n`;
  // Not as root: tor's user owns these folders, and could make any of them a link.
  const write = 'umask 077 && rm -f "$1" && printf %s "$2" >"$1"';
  await run(asUser(tor, ['sh', '-c', write, 'sh', path, line]));
  return `x25519:${Buffer.from(d, 'base64url').toString('base64')}`;
}

export interface VisitOptions {
  socks: Endpoint[];
  seconds: number;
  signal: AbortSignal;
  log: Log;
  /** Called before each attempt. It may throw, to give up. */
  prepare(isRetry: boolean): Promise<void>;
}

/** Tries until an answer through Tor has the keys that only this gate's secret gives. */
export async function visit(site: SitePlan, options: VisitOptions): Promise<void> {
  const { socks, seconds, log } = options;
  const deadline = AbortSignal.timeout(seconds * 1000);
  const signal = anySignal(options.signal, deadline);
  let [failure, lastSaid] = [NO_ANSWER, ''];
  const patience = new Backoff(ATTEMPT_MS);
  for (let tries = 0; !signal.aborted; tries++) {
    await options.prepare(tries > 0);
    const proxy = socks[tries % socks.length];
    if (!proxy) throw new Error('tor has no SOCKS port to visit through');
    const overdue = AbortSignal.timeout(patience.next());
    const limit = anySignal(signal, overdue);
    try {
      return await untilAborted(attempt(site, proxy, limit), limit);
    } catch (error) {
      if (signal.aborted) break;
      failure = overdue.aborted ? NO_ANSWER : messageOf(error);
      if (failure !== lastSaid) log(`not yet (${failure}), so trying again`);
      lastSaid = failure;
    }
    await sleep(PAUSE_MS, signal);
  }
  options.signal.throwIfAborted();
  throw new Error(
    `no visit through Tor reached the gate in ${seconds} s: ${failure}. If a flood keeps tor itself from answering, give --wait more seconds, or give --no-visit`,
  );
}

async function attempt(site: SitePlan, proxy: Endpoint, signal: AbortSignal): Promise<void> {
  const { plain, tls } = site.roles;
  // One circuit for all ports, and a new one at each attempt.
  const userId = randomUUID();
  for (const port of [...plain, ...tls]) {
    const socket = connect(proxy).on('error', () => {});
    const close = (): void => void socket.destroy();
    signal.addEventListener('abort', close);
    try {
      await tunnel(socket, userId, site.onion, port);
      const seen = await probe({
        ...toGate(site, OWN_PATH),
        through: socket,
        proxyLine: false,
        tls: tls.includes(port) ? tlsFor(site) : undefined,
        timeoutMs: ATTEMPT_MS.maxMs,
      });
      if (seen.kind !== 'answer') throw new Error(`port ${port}: ${seen.reason}`);
      const expected = keysIn(await probe(toGate(site, OWN_PATH)));
      if (expected === undefined) throw new Error('the gate does not name its keys');
      if (keysIn(seen) !== expected) throw new Error(`something else answers at port ${port}`);
    } finally {
      signal.removeEventListener('abort', close);
      close();
    }
  }
}

async function tunnel(socket: Socket, userId: string, host: string, port: number): Promise<void> {
  await once(socket, 'connect');
  await SocksClient.createConnection({
    command: 'connect',
    existing_socket: socket,
    // The library wants an address, though it uses the socket.
    proxy: { type: 5, host: '127.0.0.1', port: 1, userId, password: '-' },
    destination: { host, port },
    timeout: ATTEMPT_MS.maxMs,
  });
}

function keysIn(outcome: Outcome): string | undefined {
  return outcome.kind === 'answer' ? outcome.headers['www-authenticate'] : undefined;
}
