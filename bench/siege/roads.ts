/** The ways to a site. Both stay on loopback. */

import { randomUUID } from 'node:crypto';
import { connect, type Socket } from 'node:net';
import { SocksClient } from 'socks';
import { proxyLine, SITE_NAME } from './requests.js';

export type Dial = () => Promise<Socket>;

export interface Road {
  host: string;
  /** All the connections of one `Dial` share a circuit. */
  newCircuit(): Dial;
}

/** With `namesCircuits`, PROXY lines stand in for tor. */
export function loopback(port: number, namesCircuits: boolean): Road {
  let circuits = 0;
  return {
    host: SITE_NAME,
    newCircuit() {
      const line = proxyLine(++circuits);
      return async () => {
        const socket = connect({ port, host: '127.0.0.1', noDelay: true });
        if (namesCircuits) socket.write(line);
        return socket;
      };
    },
  };
}

/** Through the private network's client, which gives each SOCKS username a circuit of its own. */
export function privateTor(socksPort: number, onion: string): Road {
  return {
    host: onion,
    newCircuit() {
      const user = { userId: randomUUID(), password: '-' };
      return async () => {
        const { socket } = await SocksClient.createConnection({
          command: 'connect',
          proxy: { type: 5, host: '127.0.0.1', port: socksPort, ...user },
          destination: { host: onion, port: 80 },
        });
        return socket;
      };
    },
  };
}
