import type { OpenIssuerRoute } from '../../sdk-ts/client/issuance.js';
import { openRoute } from '../../sdk-ts/relay/route.js';
import { transport } from '../own-requests.js';

/**
 * Tokens come through the relays if one of them delivers to the site. Most sites run none, and are
 * asked directly. If the list cannot be had, no site is asked.
 */
export function issuerRouteThrough(via: string): OpenIssuerRoute | undefined {
  if (via === '') return undefined;
  return (options) => {
    const route = openRoute({ ...options, via }, () => transport);
    return {
      ...route,
      connect(origin) {
        const relayed = route.connect(origin);
        return {
          ...relayed,
          send: async (url, init) =>
            ((await route.reaches(origin)) ? relayed : transport).send(url, init),
        };
      },
    };
  };
}
