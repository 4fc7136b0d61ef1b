/** A gate inside the test's process, with a clock that the test moves. */

import { onTestFinished } from 'vitest';
import { systemClock } from '#service/common/clock.js';
import { TorCircuits } from '#service/common/http/circuits.js';
import { listen } from '#service/common/http/listener.js';
import { openGate } from '#service/gate/reverse-proxy.js';
import { scratchFolder } from './folder.js';
import { startSite } from './site.js';

export const DAY = 86_400;

/** With no offset, so that a test can name the very second of an expiry. */
const plainClocks = (_secret, time) => () => ({ now: () => Math.floor(time()), at: Math.floor });

/**
 * Under siege, with free tokens and a recording site, unless `options` say otherwise. Its clock
 * stands still at `gate.now`, which the test may set. `gate.log` holds what it told the operator.
 * `name` is its `--site`.
 */
export async function startGate(options = {}) {
  const {
    site = await startSite(),
    now = systemClock(),
    name,
    stopwatch,
    masksClock = false,
    proxyProtocol,
    closeCircuit,
    ...given
  } = options;
  const settings = { mode: 'siege', price: 0, upstream: site.url, site: name, ...given };
  settings.data ??= scratchFolder();

  const gate = { site, now, data: settings.data, log: [] };
  const log = (line) => gate.log.push(line);
  const core = await openGate(
    settings,
    log,
    () => gate.now,
    stopwatch,
    masksClock ? undefined : plainClocks,
  );
  const listener = await listen(core.handle, {
    host: '127.0.0.1',
    port: 0,
    proxyProtocol,
    circuits: new TorCircuits(closeCircuit),
    log,
  });

  let stopped;
  const stop = () => {
    stopped ??= listener.close().then(() => core.close());
    return stopped;
  };
  onTestFinished(stop);
  return Object.assign(gate, addressOf(listener.address), { core, stop });
}

export function addressOf(host) {
  return { host, port: Number(host.split(':')[1]), origin: `http://${host}` };
}
