/** One request to one of the operator's servers, to see how it answers. */

import { once } from 'node:events';
import { type IncomingHttpHeaders, request } from 'node:http';
import { connect, type Socket } from 'node:net';
import { type ConnectionOptions, connect as connectTls, TLSSocket } from 'node:tls';
import { messageOf } from '../../../sdk-ts/errors.js';
import { codeOf } from '../../common/errors.js';
import { type Endpoint, formatEndpoint } from '../../common/http/endpoint.js';

export const TIMEOUT_MS = 5000;

export interface Probe {
  at: Endpoint;
  path: string;
  /** For the `Host` header. By default, the address. */
  host?: string | undefined;
  tls?: ConnectionOptions | undefined;
  proxyLine?: boolean;
  /** A connection that is already open, as through Tor, in place of a new one to `at`. */
  through?: Socket;
  timeoutMs?: number;
}

export type Outcome =
  | { kind: 'answer'; status: number; headers: IncomingHttpHeaders; fingerprint?: string }
  | { kind: Stage; reason: string; code: string | undefined };

type Stage = 'unreachable' | 'no-handshake' | 'no-answer';

export async function probe(asked: Probe): Promise<Outcome> {
  const { at, path, host, tls, proxyLine, through, timeoutMs = TIMEOUT_MS } = asked;
  const signal = AbortSignal.timeout(timeoutMs);
  const plain = (through ?? connect(at)).on('error', () => {});
  let socket: Socket = plain;
  let kind: Stage = 'unreachable';
  try {
    if (!through) await once(plain, 'connect', { signal });
    // It names no circuit, so a running gate holds nothing against any visitor.
    if (proxyLine) await new Promise((done) => plain.write('PROXY UNKNOWN\r\n', done));
    if (tls) {
      kind = 'no-handshake';
      socket = connectTls({ ...('host' in at && { host: at.host }), ...tls, socket: plain });
      await once(socket, 'secureConnect', { signal });
    }
    kind = 'no-answer';
    const shown = socket instanceof TLSSocket && {
      fingerprint: socket.getPeerCertificate().fingerprint256,
    };
    const headers = { host: host ?? ('path' in at ? 'localhost' : formatEndpoint(at)) };
    const outgoing = request({ method: 'HEAD', path, headers, createConnection: () => socket });
    const [response] = await once(outgoing.on('error', () => {}).end(), 'response', { signal });
    return { kind: 'answer', status: response.statusCode, headers: response.headers, ...shown };
  } catch (error) {
    const code = codeOf(error);
    if (signal.aborted) return { kind, code, reason: `silent for ${timeoutMs / 1000} seconds` };
    // Node's error for a name with several addresses has a code and no message.
    return { kind, code, reason: messageOf(error).trim() || String(code) };
  } finally {
    socket.on('error', () => {}).destroy();
    plain.destroy();
  }
}
