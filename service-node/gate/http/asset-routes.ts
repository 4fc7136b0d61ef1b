/** Sends the challenge page's files and those of `keep.js`, within a bandwidth that the circuits share. */

import { circuitOf } from '../../common/http/circuits.js';
import type { Assets, Resource } from '../pages/assets.js';
import type { Claim, RateLimiter } from '../policy/rate-limiter.js';
import { Refusal } from '../refusal.js';
import type { Refuse } from './refuse.js';
import { respondWith } from './respond.js';
import type { Visit } from './visit.js';

type AssetRoute = [path: string, route: { GET(visit: Visit): Promise<void> }];

const BUSY = new Refusal('gate-busy');

/** `limiter` counts bytes. */
export function assetRoutes(assets: Assets, limiter: RateLimiter, refuse: Refuse): AssetRoute[] {
  const { files, keepFiles } = assets;
  const sizes = [...files.values()].map((file) => file.variantFor('gzip').body.length);
  limiter.options.usualUse = sizes.reduce((sum, size) => sum + size, 0);

  async function send(visit: Visit, file: Resource): Promise<void> {
    const { method, headers } = visit.request;
    const { body } = file.variantFor(headers['accept-encoding']);
    const outcome = method === 'HEAD' ? 'granted' : await bandwidthFor(visit, body.length, limiter);
    if (outcome === 'granted') respondWith(visit, 200, file);
    else if (outcome === 'refused') refuse(visit, BUSY);
  }

  return [...keepFiles, ...files].map(([path, file]) => [
    path,
    { GET: (visit) => send(visit, file) },
  ]);
}

/** One who hangs up while waiting is sent nothing, and so uses nothing up. */
function bandwidthFor(
  { request, response }: Visit,
  bytes: number,
  limiter: RateLimiter,
): Promise<'granted' | 'refused' | 'gone'> {
  return new Promise((resolve) => {
    const claim: Claim = {
      cost: bytes,
      priority: 0,
      flow: circuitOf(request.socket),
      start: () => resolve('granted'),
      turnAway: () => resolve('refused'),
    };
    response.once('close', () => {
      if (!response.headersSent) limiter.withdraw(claim);
      resolve('gone');
    });
    limiter.enter(claim);
  });
}
