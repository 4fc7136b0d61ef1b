// Stands in for both tors: each circuit names itself to the gate in a PROXY line.

import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { proxyLine } from '../../dist/bench/siege/requests.js';
import { startFakeOnion } from '../../dist/e2e/support/fake-onion.js';
import { ONION } from '../../dist/e2e/support/servers.js';

let circuits = 0;

/** Returns a function that opens a connection on the new circuit. */
export function newCircuit(port) {
  const line = proxyLine(++circuits);
  return () => {
    const socket = connect({ host: '127.0.0.1', port, noDelay: true });
    socket.write(line);
    return socket;
  };
}

/** A SOCKS port that leads `ONION` and its subdomains to the gate, on one new circuit. */
export async function startSocksCircuit(port) {
  const dial = newCircuit(port);
  const relay = createServer({ noDelay: true }, (client) => {
    pipeline(client, dial(), client, () => {});
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const { socksPort, close } = await startFakeOnion({ [ONION]: relay.address().port });
  return { socksPort, close: () => close().then(() => relay.close()) };
}
