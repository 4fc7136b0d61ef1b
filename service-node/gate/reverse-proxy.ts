/** The gate as a reverse proxy. */

import type { RequestListener } from 'node:http';
import type { Log } from '../common/log.js';
import { type Core, openCore, type TimeSources } from './core.js';
import { createProber } from './http/probe.js';
import { answerNameless, resolveTarget, supplyName } from './http/request-name.js';
import { Upstream } from './http/upstream.js';
import { visitOf } from './http/visit.js';
import type { GateSettings } from './settings/schema.js';

type ProxySettings = GateSettings & { upstream: URL };

export interface Gate extends Core {
  handle: RequestListener;
}

export async function openGate(
  { upstream: url, ...settings }: ProxySettings,
  log: Log,
  ...timeSources: TimeSources
): Promise<Gate> {
  const core = await openCore(settings, log, ...timeSources);
  const upstream = new Upstream({ ...core, url });
  core.policy.lanes.site.health.prober = createProber(core.probedHost, upstream.sendOwn);
  core.members.logins.send = upstream.sendOwn;
  return {
    ...core,
    handle(request, response) {
      resolveTarget(request);
      if (!supplyName(request, core.settings)) return answerNameless(response);
      core.serve(visitOf(request, response), upstream.forward);
    },
    close() {
      upstream.close();
      return core.close();
    },
  };
}
