/** The gate as a reverse proxy. */

import type { RequestListener } from 'node:http';
import type { Clock, Stopwatch } from '../clock.js';
import type { Log } from '../log.js';
import { type Core, openCore } from './core.js';
import type { CoreSettings } from './settings.js';
import { Upstream } from './upstream.js';
import { visitOf } from './visit.js';

interface GateSettings extends CoreSettings {
  /** An http or https origin, or `unix:PATH`. */
  upstream: URL;
  /** How long the site may stay silent before its response begins. */
  upstreamSeconds?: number;
}

export interface Gate extends Core {
  handle: RequestListener;
}

export async function openGate(
  { upstream: url, upstreamSeconds: timeoutSeconds = 120, ...settings }: GateSettings,
  log: Log,
  clock?: Clock,
  stopwatch?: Stopwatch,
): Promise<Gate> {
  const core = await openCore(settings, log, clock, stopwatch);
  const { refuse, addHeaders } = core;
  const upstream = new Upstream({ url, timeoutSeconds, refuse, addHeaders, log });
  return {
    ...core,
    handle: (request, response) => core.serve(visitOf(request, response), upstream.forward),
    close() {
      upstream.close();
      return core.close();
    },
  };
}
