/** One request to a server of the operator's, of which only the head of the answer is read. */

import { once } from 'node:events';
import { type IncomingHttpHeaders, request } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { messageOf } from '../../../sdk-ts/errors.js';
import { type Endpoint, formatEndpoint } from '../../common/http/endpoint.js';

export const TIMEOUT_MS = 5000;

export interface Probe {
  at: Endpoint;
  path: string;
  usesTls?: boolean;
  proxyLine?: boolean;
}

export type Outcome =
  | { kind: 'answer'; status: number; headers: IncomingHttpHeaders }
  | { kind: 'unreachable' | 'no-answer'; reason: string };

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
    // Node's error for a name with several addresses has a code and no message.
    const reason = messageOf(error).trim() || String((error as NodeJS.ErrnoException).code);
    return { kind, reason: signal.aborted ? `silent for ${TIMEOUT_MS / 1000} seconds` : reason };
  } finally {
    socket.on('error', () => {}).destroy();
  }
}
