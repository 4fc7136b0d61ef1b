/** A gate's life: start, reload at SIGHUP, drain at SIGTERM, and take everything down again. */

import { setFlagsFromString } from 'node:v8';
import pLimit from 'p-limit';
import { messageOf } from '../../sdk-ts/errors.js';
import { loopbackAddress } from '../common/http/endpoint.js';
import { Cleanup, untilStopped } from '../common/lifecycle.js';
import { type Log, say, throttled } from '../common/log.js';
import type { RouteOptions } from './admin/routes.js';
import { openAdminSocket } from './admin/socket.js';
import { impliedSite, Listeners } from './listeners.js';
import type { Publisher } from './publisher/publisher.js';
import { type Gate, openGate } from './reverse-proxy.js';
import {
  type GateSettings,
  type GivenSettings,
  keyOf,
  LIVE,
  NAMES,
  withDefaults,
} from './settings/schema.js';

interface Signals {
  /** The first SIGTERM or SIGINT. */
  stop: AbortSignal;
  /** SIGINT, or a second signal. */
  hurry: AbortSignal;
  /** Until this is called, a SIGHUP waits. */
  onHangUp(reload: () => Promise<void>): void;
}

/** Gives the settings as they are now. */
type ReadSettings = () => Promise<GateSettings>;

const HURRY_MS = 10_000;

export async function runGate(given: GateSettings, read: ReadSettings): Promise<void> {
  // V8 would let a flood's garbage grow to four times what is live before collecting it.
  setFlagsFromString('--heap-growing-percent=30');
  const signals = watchSignals();
  const cleanup = new Cleanup();
  try {
    await serve(given, read, signals, cleanup);
  } catch (error) {
    if (!signals.stop.aborted || error !== signals.stop.reason) throw error;
  } finally {
    await cleanup.run();
  }
}

async function serve(
  given: GateSettings,
  read: ReadSettings,
  { stop, hurry, onHangUp }: Signals,
  cleanup: Cleanup,
): Promise<void> {
  const log = throttled(say);
  // Before tor is started, which takes a while.
  if (given.admin) loopbackAddress(given.admin.host);
  const gate = cleanup.use(await open({ ...given, site: await impliedSite(given) }, log));
  const listeners = new Listeners(gate, cleanup);
  await listeners.open(given, stop);
  let publisher: Publisher | undefined;
  if (given.publishTo?.length) {
    const { openPublisher, publishingSettings } = await import('./publisher/open.js');
    const settings = publishingSettings(given, listeners.tor);
    publisher =
      settings &&
      cleanup.use(await openPublisher(settings, gate.issuer.keyring, log, gate.clocks('').now));
  }

  const adminOptions: RouteOptions = {
    ...(publisher && { publishKeys: publisher.publishKeys.bind(publisher) }),
    circuitsClosed: () => listeners.circuitsClosed,
    isDraining: () => listeners.isDraining,
  };
  let listener: string | undefined;
  if (given.admin) {
    const { openAdmin } = await import('./admin/admin.js');
    listener = cleanup.use(await openAdmin(gate, { ...given.admin, ...adminOptions })).address;
    say(`admin listener on http://${listener}`);
  }
  cleanup.use(await openAdminSocket(gate, { ...adminOptions, listener }));

  say(`gate listening on ${listeners.places.join(' and ')} in ${gate.policy.mode} mode`);
  const { address, settled, ended = new Promise<never>(() => {}) } = listeners.ownTor ?? {};
  if (address) process.stdout.write(`http://${address}\n`);
  void Promise.resolve(settled).then(() => stop.aborted || publisher?.start());
  const reloader = createReloader(gate, given);
  onHangUp(async () => {
    await listeners.certificate?.reload().then(
      () => say('reloaded the certificate'),
      (error) => say(`keeping the old certificate: ${messageOf(error)}`),
    );
    await read().then(reloader, (error) => say(`keeping the old settings: ${messageOf(error)}`));
  });

  const failure = await Promise.race([untilStopped(stop), ended]);
  if (failure) throw failure;
  if (hurry.aborted) return;
  await Promise.race([listeners.drain(gate.settings.drainSeconds), untilStopped(hurry), ended]);
}

async function open({ upstream, ...settings }: GateSettings, log: Log): Promise<Gate> {
  if (upstream) return openGate({ ...settings, upstream }, log);
  const { openCheck } = await import('./embedding/check.js');
  return openCheck(settings, log);
}

/** Returns a function that applies new settings, and says which of them need a restart. */
function createReloader(gate: Gate, atStart: GivenSettings): (next: GivenSettings) => void {
  const listed = (names: typeof LIVE): string => names.map(keyOf).join(', ');
  let latest = atStart;
  return (next) => {
    const differs = (from: GivenSettings) => (name: (typeof LIVE)[number]) =>
      JSON.stringify(withDefaults(from)[name] ?? false) !==
      JSON.stringify(withDefaults(next)[name] ?? false);
    const changed = LIVE.filter(differs(latest));
    const held = NAMES.filter((name) => !LIVE.includes(name)).filter(differs(atStart));
    gate.reconfigure(next);
    // Otherwise a reload would undo `postern mode siege` in the middle of a flood.
    if (changed.includes('mode')) gate.policy.mode = gate.settings.mode;
    latest = next;
    const restart = held.length > 0 ? `; restart the gate to change ${listed(held)}` : '';
    say(`reloaded the settings, and changed ${listed(changed) || 'nothing'}${restart}`);
  };
}

function watchSignals(): Signals {
  const [stop, hurry] = [new AbortController(), new AbortController()];
  const onSignal = (signal: NodeJS.Signals): void => {
    if (signal === 'SIGINT' || stop.signal.aborted) hurry.abort();
    stop.abort();
  };
  process.on('SIGTERM', onSignal).on('SIGINT', onSignal);
  // In case a start or a close hangs, such as on a store that does not answer.
  hurry.signal.addEventListener('abort', () => setTimeout(() => process.exit(1), HURRY_MS).unref());

  let onHangUp: Signals['onHangUp'] = () => {};
  const started = new Promise<() => Promise<void>>((resolve) => {
    onHangUp = resolve;
  });
  const mutex = pLimit(1);
  process.on('SIGHUP', () => void mutex(async () => (await started)()));
  return { stop: stop.signal, hurry: hurry.signal, onHangUp };
}
