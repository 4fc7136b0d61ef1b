/** Sends the challenge page's files and those of `keep.js`, within a bandwidth that the circuits share. */

import { circuitOf } from '../../common/http/circuits.js';
import type { Assets } from '../pages/assets.js';
import type { Variant } from '../pages/resource.js';
import type { Claim, RateLimiter } from '../policy/rate-limiter.js';
import { Refusal } from '../refusal.js';
import type { Refuse } from './refuse.js';
import { respond } from './respond.js';
import type { Visit } from './visit.js';

type AssetRoute = [path: string, route: { GET(visit: Visit): Promise<void> }];

const BUSY = new Refusal('gate-busy');
/** Above the challenge page's file, compressed, in any language. */
const USUAL_BYTES = 45_000;

export type SendFile = (visit: Visit, file: Variant) => Promise<void>;

/** `limiter` counts bytes. */
export function createSendFile(limiter: RateLimiter, refuse: Refuse): SendFile {
  limiter.options.usualUse = USUAL_BYTES;
  return async (visit, { headers, body }) => {
    const isHead = visit.request.method === 'HEAD';
    const outcome = isHead ? 'granted' : await bandwidthFor(visit, body.length, limiter);
    if (outcome === 'granted') respond(visit, 200, headers, body);
    else if (outcome === 'refused') refuse(visit, BUSY);
  };
}

export function assetRoutes({ files }: Assets, send: SendFile): AssetRoute[] {
  return Array.from(files, ([path, file]) => [
    path,
    { GET: (visit) => send(visit, file.variantFor(visit.request.headers['accept-encoding'])) },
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
