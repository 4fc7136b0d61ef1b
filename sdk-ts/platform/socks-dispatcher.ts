import { randomUUID } from 'node:crypto';
import { SocksClient } from 'socks';
import { Agent, buildConnector, type Dispatcher } from 'undici';

/** Reaching an onion service under attack can take this long. */
const CONNECT_TIMEOUT_MS = 120_000;

/** Connects through a SOCKS5 proxy, which is given the name, so nothing is resolved here. */
export function socksDispatcher(proxy: { host: string; port: number }): Dispatcher {
  // Tor keeps streams with different credentials on different circuits.
  const credentials = { userId: 'postern', password: randomUUID() };
  const startTls = buildConnector({});

  return new Agent({
    connect(target, callback) {
      const secure = target.protocol === 'https:';
      SocksClient.createConnection({
        command: 'connect',
        proxy: { ...proxy, ...credentials, type: 5 },
        destination: { host: target.hostname, port: Number(target.port) || (secure ? 443 : 80) },
        timeout: CONNECT_TIMEOUT_MS,
      }).then(
        ({ socket }) => {
          if (secure) startTls({ ...target, httpSocket: socket }, callback);
          else callback(null, socket.setNoDelay());
        },
        (error: Error) => callback(new Error(`through the SOCKS proxy: ${error.message}`), null),
      );
    },
  });
}
