/** A gate's life: start, reload at SIGHUP, drain at SIGTERM, and take everything down again. */

import { setFlagsFromString } from 'node:v8';
import { say, untilStopped } from '../cli/terminal.js';
import { loopbackAddress } from '../common/http/loopback.js';
import { type Log, throttled } from '../common/log.js';
import type { RouteOptions } from './admin/routes.js';
import { openAdminSocket } from './admin/socket.js';
import { type Defer, Listeners } from './listeners.js';
import type { Publisher } from './publisher/publisher.js';
import { publishingSettings } from './publishing.js';
import { Reloader } from './reload.js';
import { type Gate, openGate } from './reverse-proxy.js';
import type { Checked } from './settings/checks.js';
import { USUAL } from './settings/schema.js';
import { impliedSite } from './site-name.js';

interface Signals {
  /** The first SIGTERM or SIGINT. */
  stop: AbortSignal;
  /** SIGINT, or a second signal. */
  hurry: AbortSignal;
  /** Until this is called, a SIGHUP waits. */
  onHangUp(reload: () => Promise<void>): void;
}

const HURRY_MS = 10_000;

/** `read` gives the settings as they are now. */
export async function runGate(given: Checked, read: () => Promise<Checked>): Promise<void> {
  // V8 would let a flood's garbage grow to four times what is live before collecting it.
  setFlagsFromString('--heap-growing-percent=30');
  const signals = watchSignals();
  const undoing: (() => unknown)[] = [];
  try {
    await serve(given, read, signals, (undo) => undoing.unshift(undo));
  } catch (error) {
    if (!signals.stop.aborted || error !== signals.stop.reason) throw error;
  } finally {
    for (const undo of undoing) await undo();
  }
}

async function serve(
  given: Checked,
  read: () => Promise<Checked>,
  { stop, hurry, onHangUp }: Signals,
  defer: Defer,
): Promise<void> {
  const log = throttled(say);
  // Before tor is started, which takes a while.
  if (given.admin) loopbackAddress(given.admin.host);
  const gate = await open({ ...given, site: await impliedSite(given) }, log);
  defer(() => gate.close());
  const listeners = new Listeners(gate, log, defer);
  await listeners.open(given, stop);

  let publisher: Publisher | undefined;
  const publishing = publishingSettings(given, listeners.tor);
  if (publishing) {
    const { openPublisher } = await import('./publisher/open.js');
    publisher = await openPublisher(publishing, gate.issuer.keyring, log, gate.clocks('').now);
    defer(() => publisher?.close());
  }

  const adminOptions: RouteOptions = {
    ...(publisher && { publishKeys: publisher.publishKeys.bind(publisher) }),
    circuitsClosed: () => listeners.circuitsClosed,
    isDraining: () => listeners.isDraining,
  };
  let listener: string | undefined;
  if (given.admin) {
    const { openAdmin } = await import('./admin/admin.js');
    const admin = await openAdmin(gate, { ...given.admin, ...adminOptions });
    defer(() => admin.close());
    listener = admin.address;
    say(`admin listener on http://${listener}`);
  }
  const socket = await openAdminSocket(gate, { ...adminOptions, listener });
  defer(() => socket.close());

  say(`gate listening on ${listeners.places.join(' and ')} in ${gate.policy.mode} mode`);
  const { address, settled, ended = new Promise<never>(() => {}) } = listeners.ownTor ?? {};
  if (address) process.stdout.write(`http://${address}\n`);
  void Promise.resolve(settled).then(() => stop.aborted || publisher?.start());
  const reloader = new Reloader(gate, given);
  onHangUp(() => reloader.reload(read));

  const failure = await Promise.race([untilStopped(stop), ended]);
  if (failure) throw failure;
  if (hurry.aborted) return;
  const { drainSeconds = USUAL.drainSeconds } = reloader.latest;
  await Promise.race([listeners.drain(drainSeconds), untilStopped(hurry), ended]);
}

async function open({ upstream, ...settings }: Checked, log: Log): Promise<Gate> {
  if (upstream) return openGate({ ...settings, upstream }, log);
  const { openCheck } = await import('./embedding/check.js');
  return openCheck(settings, log);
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
  let reloading = Promise.resolve();
  process.on('SIGHUP', () => {
    reloading = reloading.then(async () => (await started)());
  });
  return { stop: stop.signal, hurry: hurry.signal, onHangUp };
}
