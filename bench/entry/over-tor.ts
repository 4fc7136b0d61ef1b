/** A newcomer's time to the open page over the private Tor network, with and without a gate. */

import { BROWSERS, launchVisitor } from '../../e2e/support/newcomer.js';
import {
  type PrivateNetwork,
  startPrivateNetwork,
} from '../../service-node/demo/tor-network/private-network.js';
import type { Result } from '../measure.js';
import { againstNoGate, type Times } from './report.js';
import { DEFAULT_PRICE, startGated, startUngated } from './sites.js';

const ROUNDS = 5;

export async function* entryOverTor(rounds = ROUNDS): AsyncGenerator<Result> {
  const [ungated, gated] = await Promise.all([startUngated(), startGated(DEFAULT_PRICE, true)]);
  // Each visit has an address of its own, and so a cold cache and a new circuit. Round 0 warms up.
  const services = BROWSERS.flatMap((browser) =>
    Array.from({ length: 1 + rounds }, (_, round) => ({
      [`${browser} ${round} ungated`]: { target: `127.0.0.1:${ungated.port}` },
      [`${browser} ${round} gated`]: { target: `127.0.0.1:${gated.port}`, proxyProtocol: true },
    })).flatMap((pair) => Object.entries(pair)),
  );
  let network: PrivateNetwork | undefined;
  try {
    network = await startPrivateNetwork({ services: Object.fromEntries(services) });
    const { onions, socksPort } = network;
    for (const browser of BROWSERS) {
      const visitor = await launchVisitor(browser, socksPort);
      const measured: Times[] = [];
      try {
        for (let round = 0; round <= rounds; round++) {
          const open = (side: keyof Times): Promise<number> =>
            visitor.open(`${onions[`${browser} ${round} ${side}`]}`);
          measured.push({ ungated: await open('ungated'), gated: await open('gated') });
        }
      } finally {
        await visitor.close();
      }
      const name = `A newcomer in ${browser}: time to the open page over the private Tor network`;
      yield againstNoGate(name, measured.slice(1));
    }
  } finally {
    await Promise.all([network?.stop(), ungated.close(), gated.close()]);
  }
}
