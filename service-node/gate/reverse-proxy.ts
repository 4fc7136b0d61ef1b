/** The gate as a reverse proxy. */

import type { RequestListener } from 'node:http';
import type { Log } from '../common/log.js';
import { type Core, openCore, type TimeSources } from './core.js';
import { Upstream } from './http/upstream.js';
import { visitOf } from './http/visit.js';
import type { GateSettings } from './settings/schema.js';

/** `upstreamSeconds` is how long the site may stay silent before its response begins. */
type ProxySettings = GateSettings & { upstream: URL; upstreamSeconds?: number };

export interface Gate extends Core {
  handle: RequestListener;
}

export async function openGate(
  { upstream: url, upstreamSeconds: timeoutSeconds = 120, ...settings }: ProxySettings,
  log: Log,
  ...timeSources: TimeSources
): Promise<Gate> {
  const core = await openCore(settings, log, ...timeSources);
  const upstream = new Upstream({ ...core, url, timeoutSeconds });
  return {
    ...core,
    handle: (request, response) => core.serve(visitOf(request, response), upstream.forward),
    close() {
      upstream.close();
      return core.close();
    },
  };
}
