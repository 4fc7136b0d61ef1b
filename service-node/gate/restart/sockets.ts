/** A gate's listening sockets: those that it inherits, takes from a gate that is stopping, or opens. */

import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { closeSync, rmSync } from 'node:fs';
import type { Server } from 'node:net';
import { cannot, codeOf } from '../../common/errors.js';
import {
  BACKLOG,
  type Bind,
  bind,
  type Endpoint,
  formatEndpoint,
} from '../../common/http/endpoint.js';
import { leaveFile, removeOnClose } from '../../common/http/socket-file.js';
import type { Log } from '../../common/log.js';
import type { OpenSocket } from './messages.js';
import { takeOver } from './takeover.js';

interface InUse extends Omit<OpenSocket, 'fd'> {
  server: Server;
  actual: string;
  /** Only if it is inherited. */
  fd?: number;
}

export class Sockets {
  readonly #inherited: OpenSocket[];
  readonly #inUse: InUse[] = [];
  readonly #data: string;

  constructor(inherited: OpenSocket[], data: string) {
    this.#inherited = [...inherited];
    this.#data = data;
  }

  readonly bind: Bind = async (server, given) => {
    const at = await resolved(given).catch(cannot('listen'));
    const address = formatEndpoint(at);
    const index = this.#inherited.findIndex((socket) => socket.address === address);
    const [inherited] = index < 0 ? [] : this.#inherited.splice(index, 1);
    if (inherited) {
      const { actual = address } = inherited;
      this.#inUse.push({ ...inherited, server, actual });
      return actual;
    }
    const actual = await bind(server, at).catch(async (error: Error) => {
      if (codeOf(error.cause) !== 'EADDRINUSE') throw error;
      const rival = this.#inherited.find(
        (it) => 'port' in at && it.address.endsWith(`:${at.port}`),
      );
      if (rival) {
        throw new Error(
          `${error.message}. The gate has ${rival.address}: to change only the host, stop the gate and start it`,
        );
      }
      await takeOver(server, at, this.#data, error);
      return address;
    });
    this.#inUse.push({ server, address, actual, file: 'path' in at ? at.path : undefined });
    return actual;
  };

  /** Comes last in a start, so that one which fails has taken no visitor from the old gate. */
  async acceptOnInherited(log: Log): Promise<void> {
    for (const { server, fd, file } of this.#inUse) {
      if (fd === undefined) continue;
      await once(server.listen({ fd }, BACKLOG), 'listening').catch(cannot('listen'));
      if (file) removeOnClose(server, file);
    }
    for (const { fd, address, file } of this.#inherited.splice(0)) {
      log(`not listening on ${address}: the gate was handed that socket, but no setting names it`);
      closeSync(fd);
      if (file) rmSync(file, { force: true });
    }
  }

  get addresses(): string[] {
    return this.#listening.map(({ actual }) => actual);
  }

  /** For a successor to inherit. */
  get open(): OpenSocket[] {
    return this.#listening.map(({ server, ...socket }) => ({ ...socket, fd: fdOf(server) }));
  }

  /** A successor has inherited them. */
  leaveFiles(): void {
    for (const { server } of this.#inUse) leaveFile(server);
  }

  /** Stops listening there. Connections that are open go on. */
  release(address: string): void {
    this.#listening.find(({ actual }) => actual === address)?.server.close();
  }

  get #listening(): InUse[] {
    return this.#inUse.filter(({ server }) => server.listening);
  }
}

/** Sockets are known by number, and a setting may say `localhost`. */
async function resolved(at: Endpoint): Promise<Endpoint> {
  return 'path' in at
    ? { path: at.path }
    : { host: (await lookup(at.host)).address, port: at.port };
}

/** Node's own way to pass a server on would have the successor accept before it can serve. */
function fdOf(server: Server): number {
  return (server as Server & { _handle: { fd: number } })._handle.fd;
}
