/** Reaches running gates: by the sockets in a data folder, or at an admin listener. */

import { once } from 'node:events';
import { request } from 'node:http';
import { join } from 'node:path';
import { readCapped } from '../../../sdk-ts/common/read-capped.js';
import { escapeControls } from '../../../sdk-ts/common/text.js';
import { messageOf } from '../../../sdk-ts/errors.js';
import type { Address } from '../../../sdk-ts/net/address.js';
import { fromUtf8 } from '../../../sdk-ts/wire/bytes.js';
import { cannotUse, codeOf, ignoring } from '../../common/errors.js';
import { formatEndpoint, loopbackAddress } from '../../common/http/endpoint.js';
import { isAbandoned } from '../../common/http/socket-file.js';
import { findAddress, openSocketFolder, readSecret, type SocketFolder } from './files.js';
import { authorize, challengePath, parseChallenge, runKey } from './page-script/proof.js';
import type { Route } from './server.js';
import type { About } from './socket.js';

export type Ask = <Answer>(query: Request) => Promise<Answer>;

interface RunningGate {
  ask: Ask;
  /** Undefined if it did not say. Asking it again will show why. */
  about: About | undefined;
}

export interface Request {
  method: keyof Route;
  path: string;
  body?: string;
  headers?: Record<string, string>;
  seconds?: number;
}

interface Target {
  /** For messages. */
  name: string;
  at: Address | { socketPath: string };
}

type Response = { status: number; text: string };

const MAX_ANSWER_LENGTH = 1024 * 1024;
const ABOUT = { method: 'GET', path: '/about', seconds: 5 } as const;

/**
 * The best one to ask comes first: one that publishes, since it must be the one to rotate keys, then
 * one with an admin listener, then the newest.
 */
export async function gatesIn(data: string): Promise<RunningGate[]> {
  const sockets = inFolder(data, liveSockets).catch(ignoring('ENOENT'));
  const names = (await sockets.catch(cannotUse(`the data folder ${data}`))) ?? [];
  const gateAt = async (name: string): Promise<RunningGate> => {
    const ask = throughSocket(data, name);
    return { ask, about: await ask<About>(ABOUT).catch(() => undefined) };
  };
  const gates = await Promise.all(names.map(gateAt));
  const rank = ({ about }: RunningGate): number =>
    about ? 1 + Number(about.listener !== null) + 2 * Number(about.publishes) : 0;
  const age = ({ about }: RunningGate): number => about?.uptimeSeconds ?? 0;
  return gates.sort((a, b) => rank(b) - rank(a) || age(a) - age(b));
}

/** The port in `admin.json` is only suggested, not tried: in a copied folder it is another gate's. */
export async function noGateIn(data: string): Promise<Error> {
  const noted = await findAddress(data);
  const hint =
    noted && `. If one could not make its socket there, add --admin ${formatEndpoint(noted)}`;
  return new Error(`no gate is running from ${data}${hint ?? ''}`);
}

export function throughListener({ host, port }: Address, secretFile: string): Ask {
  const at = { host: loopbackAddress(host), port };
  const target = { name: formatEndpoint(at), at };
  return async (query) => {
    const [secret, path] = [await readSecret(secretFile), challengePath()];
    const response = await exchange(target, { method: 'GET', path });
    const challenge = parseChallenge(response.text);
    if (challenge === undefined) throw unexpected(target, response);
    const key = await runKey(secret, challenge.run);
    const authorization = await authorize(key, path, challenge, query);
    if (authorization === undefined) {
      const fault = `${target.name} does not accept the secret in ${secretFile}, or is not the gate`;
      throw new Error(`${fault}. The secret was not sent`);
    }
    return answerIn(target, await exchange(target, { ...query, headers: { authorization } }));
  };
}

function throughSocket(data: string, name: string): Ask {
  return (query) =>
    inFolder(data, async (folder) => {
      const target = { name: join(data, name), at: { socketPath: folder.pathOf(name) } };
      return answerIn(target, await exchange(target, query));
    });
}

async function liveSockets(folder: SocketFolder): Promise<string[]> {
  const names = await folder.names();
  const abandoned = await Promise.all(names.map((name) => isAbandoned(folder.pathOf(name))));
  return names.filter((_, at) => !abandoned[at]);
}

async function inFolder<T>(data: string, use: (folder: SocketFolder) => Promise<T>): Promise<T> {
  const folder = await openSocketFolder(data);
  return use(folder).finally(folder.close);
}

async function exchange({ name, at }: Target, query: Request): Promise<Response> {
  const { method, path, body, headers, seconds = 10 } = query;
  const signal = AbortSignal.timeout(seconds * 1000);
  try {
    // Not the global agent, which could use a proxy from the environment.
    const outgoing = request({ ...at, method, path, headers, signal, agent: false });
    const [response] = await once(outgoing.on('error', () => {}).end(body), 'response');
    const bytes = await readCapped(response, MAX_ANSWER_LENGTH);
    if (bytes.length > MAX_ANSWER_LENGTH) throw new Error('the answer is too long');
    return { status: response.statusCode, text: fromUtf8(bytes) };
  } catch (cause) {
    const code = codeOf(cause);
    if (code === 'ECONNREFUSED') throw new Error(`no gate is running at ${name}`, { cause });
    const failure = code === 'EACCES' ? "run this as the gate's user" : messageOf(cause);
    const reason = signal.aborted ? `no answer in ${seconds} seconds` : failure;
    throw new Error(`cannot ask ${name}: ${reason}`, { cause });
  }
}

/** Only a gate has the socket or knows the secret, so its answer's form is taken on trust. */
function answerIn<Answer>(target: Target, response: Response): Answer {
  if (response.status === 200) return JSON.parse(response.text);
  if (response.status === 409) throw new Error(escapeControls(response.text.trim()));
  throw unexpected(target, response);
}

function unexpected({ name }: Target, { status }: Response): Error {
  return new Error(`${name} did not answer as a gate's admin listener does (status ${status})`);
}
