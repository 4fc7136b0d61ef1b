/** Sends the gate's probes into the server that it is part of, on connections that are only in memory. */

import { type IncomingMessage, request, type Server } from 'node:http';
import type { Socket } from 'node:net';
import { duplexPair } from 'node:stream';
import { Server as TlsServer } from 'node:tls';
import { createProber, type ProbedHost } from '../http/probe.js';
import type { Prober } from '../policy/health.js';

const probes = new WeakSet<object>();

export function isProbe({ socket }: IncomingMessage): boolean {
  return probes.has(socket);
}

/** Undefined if the request did not come through a server of Node's. */
export function proberFor({ socket }: IncomingMessage, host: ProbedHost): Prober | undefined {
  const { server } = socket as { server?: Server };
  if (server === undefined) return undefined;
  return createProber(host, (options) => {
    const [ours, theirs] = duplexPair();
    ours.once('close', () => theirs.destroy());
    theirs.once('close', () => setImmediate(() => ours.destroy()));
    // Apps call these on the socket of any request.
    const self = (): unknown => theirs;
    const likeSocket = { setTimeout: self, setNoDelay: self, setKeepAlive: self, server };
    probes.add(Object.assign(theirs, likeSocket, { remoteAddress: '0.0.0.0' }));
    server.emit(server instanceof TlsServer ? 'secureConnection' : 'connection', theirs);
    return request({ ...options, createConnection: () => ours as Socket });
  });
}
