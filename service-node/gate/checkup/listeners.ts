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
import { gatesIn } from '../admin/client.js';
import type { Status } from '../admin/status.js';
import { obstacleToWriting, statIfThere } from './files.js';
import { type Finding, fail, ok, type Plan, warn } from './plan.js';
import { leadsTo, type Outcome, probe } from './probe.js';

export async function checkListen(plan: Plan): Promise<Finding[]> {
  const { listen, data, proxyProtocol = false } = plan;
  if (!listen) return [];
  if ('path' in listen && dirname(listen.path) === data && !(await statIfThere(data))) {
    return [ok(`${formatEndpoint(listen)} will be made with the data folder`)];
  }
  const findings = [await checkHolder(listen, proxyProtocol)];
  if ('host' in listen && !isLoopback(listen.host)) {
    const risk = proxyProtocol ? 'claim any circuit' : 'see that this host serves the site';
    const text = `${listen.host} is not loopback, and whoever can connect there can ${risk}`;
    findings.push(warn(text, 'Listen on 127.0.0.1 or a Unix socket'));
  }
  return findings;
}

async function checkHolder(at: Endpoint, proxyLine: boolean): Promise<Finding> {
  const name = formatEndpoint(at);
  // A gate refuses this path by itself, in any mode and whatever the state of its store.
  const request = { at, path: `${GATE_PREFIX}checkup` };
  const outcome = await probe({ ...request, proxyLine });
  if (outcome.kind === 'unreachable') {
    const failure = outcome.code === 'ECONNREFUSED' ? undefined : outcome.reason;
    const obstacle = await obstacleToListening(at, failure);
    return obstacle ? cannotListen(at, obstacle, '--listen') : ok(`${name} is free`);
  }
  if (isFromGate(outcome)) return ok(`a gate is running on ${name}`);
  if (isFromGate(await probe({ ...request, proxyLine: !proxyLine }))) {
    const how = proxyLine ? 'without' : 'with';
    const text = `the gate on ${name} runs ${how} --proxy-protocol, unlike these settings`;
    return fail(text, 'Restart it, or check with the settings that it has');
  }
  return fail(`${name} is taken by another program`, 'Stop that, or choose another --listen');
}

function isFromGate(outcome: Outcome): boolean {
  if (outcome.kind !== 'answer') return false;
  // A gate that knows its site's name says nothing more to any other.
  const isBare =
    outcome.status === 421 && !('date' in outcome.headers || 'server' in outcome.headers);
  return isBare || HEADERS.refusal in outcome.headers;
}

export async function checkAdmin({ admin, listen, data }: Plan): Promise<Finding[]> {
  if (!admin) return [];
  const at = { host: loopbackAddress(admin.host), port: admin.port };
  const name = formatEndpoint(at);
  if (listen && at.port !== 0 && leadsTo(at, listen)) {
    return [cannotListen(at, '--listen has that port', '--admin')];
  }
  const obstacle = await obstacleToListening(at);
  if (!obstacle) return [ok(`${name} is free`)];
  const gate = (await gatesIn(data)).find(({ about }) => about?.listener === name);
  if (gate === undefined) return [cannotListen(at, obstacle, '--admin')];
  const { mode } = await gate.ask<Status>({ method: 'GET', path: '/status' });
  return [ok(`this gate answers on ${name}, in ${mode} mode`)];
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
