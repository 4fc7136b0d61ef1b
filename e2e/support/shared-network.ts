/**
 * One private Tor network for a whole run. Specs share its directory authority and relays. Each has
 * a client tor and a service tor of its own, so that none sees another's circuits or descriptors.
 */

import {
  type PrivateNetwork,
  type PrivateNetworkOptions,
  startPrivateNetwork,
} from '../../service-node/demo/tor-network/private-network.js';
import type { Authority } from '../../service-node/demo/tor-network/torrc.js';
import { listenOnLoopback } from './servers.js';

const DAY_MS = 86_400_000;

/** Starts a client and the given onion services on the shared network. `stop` ends only these. */
export async function joinSharedNetwork<Name extends string>(
  services: PrivateNetworkOptions<Name>['services'],
): Promise<PrivateNetwork<Name>> {
  const url = process.env.POSTERN_TEST_NETWORK_URL;
  if (!url) throw new Error("the shared Tor network needs playwright.config.js's global setup");
  const response = await fetch(url);
  if (!response.ok) throw new Error(`no shared Tor network: ${await response.text()}`);
  return startPrivateNetwork({ services, authority: (await response.json()) as Authority });
}

/**
 * Tells workers where the network's authority is, and starts the network when the first one asks.
 * Resolves to a function that stops it.
 */
export async function serveSharedNetwork(): Promise<() => Promise<void>> {
  const stopping = new AbortController();
  // Tor takes the time period from its consensus, and a lookup takes it from the clock. So a
  // network is not handed out after noon UTC, when the period changes, if it started before.
  const byPeriod = new Map<number, Promise<PrivateNetwork>>();
  const server = await listenOnLoopback((_request, response) => {
    const period = Math.floor(Date.now() / DAY_MS - 0.5);
    // A network proves that it works by reaching a service, so it needs one.
    const services = { unused: { target: `127.0.0.1:${server.port}` } };
    const network =
      byPeriod.get(period) ?? startPrivateNetwork({ services, signal: stopping.signal });
    byPeriod.set(period, network);
    network.then(
      ({ authority }) => response.end(JSON.stringify(authority)),
      (error: unknown) => response.writeHead(500).end(String(error)),
    );
  });
  process.env.POSTERN_TEST_NETWORK_URL = `http://127.0.0.1:${server.port}/`;

  return async () => {
    stopping.abort();
    await server.close();
    for (const start of await Promise.allSettled(byPeriod.values())) {
      if (start.status === 'fulfilled') await start.value.stop();
    }
  };
}
