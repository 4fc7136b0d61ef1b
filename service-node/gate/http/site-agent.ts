/** Opens connections to the site, and puts a `ResponseFilter` on what each of them reads. */

import http from 'node:http';
import https from 'node:https';
import type { Duplex } from 'node:stream';
import { ResponseFilter } from './response-filter.js';
import { ResponseFlaw } from './response-head.js';
import type { TlsNaming } from './site-tls.js';

export interface Reader {
  /** Undefined while the connection is idle. */
  filter: ResponseFilter | undefined;
}

class TlsAgent extends https.Agent {
  override getName(options: https.RequestOptions & Partial<TlsNaming> = {}): string {
    return `${super.getName(options)}:${options.checkedFor}`;
  }
}

export function createSiteAgent(
  isTls: boolean,
  options: http.AgentOptions = {},
  onOpen?: (socket: Duplex, reader: Reader, options: http.ClientRequestArgs) => void,
): http.Agent {
  const agent: http.Agent = new (isTls ? TlsAgent : http.Agent)(options);
  const { createConnection } = agent;
  agent.createConnection = (options, done) => {
    const socket = createConnection.call(agent, options, done);
    if (!socket) return socket;
    const reader = { filter: new ResponseFilter(options.method?.toUpperCase() ?? 'GET') };
    filterReads(socket, reader);
    onOpen?.(socket, reader, options);
    return socket;
  };
  return agent;
}

/** Whatever a socket reads goes through its `push`, so this costs no second stream. */
function filterReads(socket: Duplex, reader: Reader): void {
  const { push } = socket;
  const giveUp = (flaw?: ResponseFlaw): boolean => {
    socket.destroy(flaw);
    return false;
  };
  socket.push = (bytes: Buffer | null) => {
    const { filter } = reader;
    // Nobody has asked, so the site is closing or is out of step.
    if (filter === undefined) return giveUp();
    if (bytes === null) {
      if (filter.isInsideHead) return giveUp(new ResponseFlaw('it ends inside its head'));
      return push.call(socket, null);
    }
    const passed = filter.take(bytes);
    const wantsMore = passed.length === 0 || push.call(socket, passed);
    return filter.flaw ? giveUp(filter.flaw) : wantsMore;
  };
}
