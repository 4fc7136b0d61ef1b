/** The small site with no gate, and behind gates in siege mode. */

import { startGuardedSite } from '../../e2e/support/guarded-site.js';
import { createSmallSite } from '../../e2e/support/newcomer.js';
import { type Listening, listenOnLoopback } from '../../e2e/support/servers.js';
import { DEFAULTS } from '../../service-node/gate/settings/schema.js';

export const DEFAULT_PRICE = DEFAULTS.priceFloor;

export function startUngated(): Promise<Listening> {
  return listenOnLoopback(createSmallSite());
}

export function startGated(price: number, proxyProtocol = false): Promise<Listening> {
  return startGuardedSite({ site: createSmallSite(), mode: 'siege', price, proxyProtocol });
}
