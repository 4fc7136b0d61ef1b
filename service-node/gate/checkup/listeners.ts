/** Each address of a gate must be free, or held by a gate that is already running. */

import { once } from 'node:events';
import { createServer } from 'node:net';
import { dirname } from 'node:path';
import { messageOf } from '../../../sdk-ts/errors.js';
import { GATE_PREFIX, HEADERS } from '../../../sdk-ts/wire/names.js';
import {
  type Endpoint,
  formatEndpoint,
  isLoopback,
  loopbackAddress,
} from '../../common/http/endpoint.js';
import { readChain } from '../../common/http/tls.js';
import { gatesIn } from '../admin/client.js';
import { leadsTo } from './endpoints.js';
import { obstacleToWriting, statIfThere } from './files.js';
import { hostOf, nameServed } from './name.js';
import { type Finding, fail, ok, type Plan, warn } from './plan.js';
import { type Outcome, probe } from './probe.js';

const RESTART = 'Restart it, or check with the settings that it has';

export async function checkListen(plan: Plan): Promise<Finding[]> {
  const { listen, listenTls } = plan;
  if (listen && listenTls && isSamePlace(listen, listenTls)) {
    return [cannotListen(listenTls, '--listen has that address', '--listen-tls')];
  }
  return [
    ...(listen ? await checkListener(listen, false, plan) : []),
    ...(listenTls ? await checkListener(listenTls, true, plan) : []),
  ];
}

function isSamePlace(a: Endpoint, b: Endpoint): boolean {
  return !('port' in a && a.port === 0) && (leadsTo(a, b) || leadsTo(b, a));
}

async function checkListener(at: Endpoint, speaksTls: boolean, plan: Plan): Promise<Finding[]> {
  const { data, proxyProtocol = false } = plan;
  if ('path' in at && dirname(at.path) === data && !(await statIfThere(data))) {
    return [ok(`${formatEndpoint(at)} will be made with the data folder`)];
  }
  const findings = [await checkHolder(at, speaksTls, plan)];
  if ('host' in at && !isLoopback(at.host)) {
    const risk = proxyProtocol ? 'claim any circuit' : 'see that this host serves the site';
    const text = `${at.host} is not loopback, and whoever can connect there can ${risk}`;
    findings.push(warn(text, 'Listen on 127.0.0.1 or a Unix socket'));
  }
  return findings;
}

async function checkHolder(at: Endpoint, speaksTls: boolean, plan: Plan): Promise<Finding> {
  const [name, flag] = [formatEndpoint(at), speaksTls ? '--listen-tls' : '--listen'];
  const { proxyProtocol: proxyLine = false, tlsCert } = plan;
  const servername = hostOf(await nameServed(plan));
  // The certificate is judged from its file, and nothing secret is sent.
  const tls = { rejectUnauthorized: false, ...(servername && { servername }) };
  // A gate refuses this path by itself, in any mode and whatever the state of its store.
  const ask = (withTls: boolean, withLine: boolean): Promise<Outcome> =>
    probe({
      at,
      path: `${GATE_PREFIX}checkup`,
      tls: withTls ? tls : undefined,
      proxyLine: withLine,
    });

  const outcome = await ask(speaksTls, proxyLine);
  if (outcome.kind === 'unreachable') {
    const failure = outcome.code === 'ECONNREFUSED' ? undefined : outcome.reason;
    const obstacle = await obstacleToListening(at, failure);
    return obstacle ? cannotListen(at, obstacle, flag) : ok(`${name} is free`);
  }
  if (isFromGate(outcome)) {
    if (!(await showsAnother(outcome, tlsCert))) return ok(`a gate is running on ${name}`);
    return warn(`the gate on ${name} shows another certificate than ${tlsCert}`, 'Send it SIGHUP');
  }
  const unlike = (how: string): Finding =>
    fail(`the gate on ${name} runs ${how}, unlike these settings`, RESTART);
  if (isFromGate(await ask(speaksTls, !proxyLine))) {
    return unlike(`${proxyLine ? 'without' : 'with'} --proxy-protocol`);
  }
  if (isFromGate(await ask(!speaksTls, proxyLine))) {
    return unlike(`${speaksTls ? 'without' : 'with'} TLS there`);
  }
  return fail(`${name} is taken by another program`, `Stop that, or choose another ${flag}`);
}

async function showsAnother(outcome: Outcome, tlsCert: string | undefined): Promise<boolean> {
  if (outcome.kind !== 'answer' || !outcome.fingerprint || tlsCert === undefined) return false;
  const saved = await readChain(tlsCert).catch(() => undefined);
  return saved !== undefined && saved.leaf.fingerprint256 !== outcome.fingerprint;
}

export function isFromGate(outcome: Outcome): boolean {
  if (outcome.kind !== 'answer') return false;
  // A gate that knows its site's name says nothing more to any other.
  const isBare =
    outcome.status === 421 && !('date' in outcome.headers || 'server' in outcome.headers);
  return isBare || HEADERS.refusal in outcome.headers;
}

export async function checkAdmin({ admin, listen, listenTls, data }: Plan): Promise<Finding[]> {
  if (!admin) return [];
  const at = { host: loopbackAddress(admin.host), port: admin.port };
  const name = formatEndpoint(at);
  for (const [flag, taken] of Object.entries({ '--listen': listen, '--listen-tls': listenTls })) {
    if (taken && isSamePlace(at, taken))
      return [cannotListen(at, `${flag} has that port`, '--admin')];
  }
  const obstacle = await obstacleToListening(at);
  if (!obstacle) return [ok(`${name} is free`)];
  // Not its status, for which the gate would write to its store.
  const { about } = (await gatesIn(data)).find((gate) => gate.about?.listener === name) ?? {};
  if (about === undefined) return [cannotListen(at, obstacle, '--admin')];
  return [ok(`this gate answers on ${name}, in ${about.mode ?? 'some'} mode`)];
}

function cannotListen(at: Endpoint, obstacle: string, flag: string): Finding {
  const fix = `Mend that, or choose another ${flag}`;
  return fail(`cannot listen on ${formatEndpoint(at)}: ${obstacle}`, fix);
}

/** `failure` is why a connection to it failed, unless that was because nobody listens. */
async function obstacleToListening(at: Endpoint, failure?: string): Promise<string | undefined> {
  if ('path' in at) {
    // Listening as a test would create the socket's file.
    const folder = dirname(at.path);
    if (!(await statIfThere(folder))) return `there is no folder ${folder}`;
    const found = await statIfThere(at.path);
    if (found && !found.isSocket()) return 'a file that is no socket is there';
    if (found && failure) return failure;
    return obstacleToWriting(folder);
  }
  const server = createServer((socket) => socket.destroy());
  return once(server.listen(at), 'listening').then(() => void server.close(), messageOf);
}
