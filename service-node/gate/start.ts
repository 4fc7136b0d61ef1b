/** Opens everything that `postern gate` runs: the gate, its listeners, its publisher and its admin side. */

import { loopbackAddress } from '../common/http/endpoint.js';
import { socketsFromSystemd } from '../common/http/systemd-sockets.js';
import type { Cleanup } from '../common/lifecycle.js';
import { type Log, say, throttled } from '../common/log.js';
import { isAddonBroken } from '../common/native.js';
import type { Admin } from './admin/admin.js';
import type { RouteOptions } from './admin/routes.js';
import { openAdminSocket } from './admin/socket.js';
import { KeptMode } from './kept-mode.js';
import { impliedSite, Listeners } from './listeners.js';
import type { Publisher } from './publisher/publisher.js';
import { createReload, type ReadSettings } from './reload.js';
import { takeState } from './restart/carried-state.js';
import type { Program } from './restart/messages.js';
import type { Predecessor } from './restart/predecessor.js';
import type { Signals } from './restart/signals.js';
import { Sockets } from './restart/sockets.js';
import { waitForStoppingGates } from './restart/takeover.js';
import { type Gate, openGate } from './reverse-proxy.js';
import type { GateSettings } from './settings/schema.js';

/** What belongs to the process, and may outlast its gate. */
export interface Surroundings {
  read: ReadSettings;
  signals: Signals;
  predecessor: Predecessor | undefined;
  atExit: Cleanup;
}

/** `duties` ends what a successor takes over at once, and `requests` what open requests still need. */
type Cleanups = Record<'requests' | 'duties', Cleanup>;

export interface Started {
  gate: Gate;
  listeners: Listeners;
  sockets: Sockets;
  /** A successor uses the files that would otherwise go with this gate. */
  leaveFiles(): void;
}

export async function startGate(
  { read, signals, predecessor, atExit }: Surroundings,
  { requests, duties }: Cleanups,
  restart: (program: Program) => Promise<void>,
): Promise<Started> {
  const { stop } = signals;
  const log = throttled(say);
  const given = await read();
  // Before tor is started, which takes a while.
  if (given.admin) loopbackAddress(given.admin.host);
  if (given.onion && !predecessor) await waitForStoppingGates(given.data, log, stop);
  const gate = requests.use(await open({ ...given, site: await impliedSite(given) }, log));
  const keptMode = new KeptMode(given.data, say);
  gate.policy.mode = await keptMode.load(gate.settings.mode);

  const sockets = new Sockets(predecessor?.sockets ?? socketsFromSystemd(), given.data);
  const listeners = new Listeners(gate, sockets.bind, { requests, duties, atExit });
  await listeners.open(given, stop, predecessor);
  const publisher = await openPublishing(given, gate, listeners);
  if (publisher) duties.use(publisher);

  const adminOptions: RouteOptions = {
    ...(publisher && { publishKeys: publisher.publishKeys.bind(publisher) }),
    circuitsClosed: () => listeners.circuitsClosed,
    isDraining: () => listeners.isDraining,
    keepMode: (mode) => keptMode.save(mode, gate.settings.mode),
  };
  let admin: Admin | undefined;
  if (given.admin) {
    const { openAdmin } = await import('./admin/admin.js');
    admin = duties.use(await openAdmin(gate, { ...given.admin, ...adminOptions }, sockets.bind));
  }
  const restarts = {
    restart,
    addresses: () => sockets.addresses,
    release(address: string): void {
      if (address === admin?.address) admin.leaveFiles();
      sockets.release(address);
    },
  };
  duties.use(await openAdminSocket(gate, { ...adminOptions, listener: admin?.address, restarts }));
  if (predecessor) takeState(gate, await predecessor.state());
  await sockets.acceptOnInherited(say);
  await keptMode.dropIfStale(gate.settings.mode);

  if (isAddonBroken()) say('the native add-on cannot be loaded, so tokens are checked more slowly');
  if (admin) say(`admin listener on http://${admin.address}`);
  say(`gate listening on ${listeners.places.join(' and ')} in ${gate.policy.mode} mode`);
  const { address, settled } = listeners.ownTor ?? {};
  if (address) process.stdout.write(`http://${address}\n`);
  void Promise.resolve(settled).then(() => listeners.isDraining || publisher?.start());
  signals.onHangUp(createReload({ gate, listeners, keptMode, read }, given));
  const leaveFiles = (): void => {
    sockets.leaveFiles();
    admin?.leaveFiles();
  };
  return { gate, listeners, sockets, leaveFiles };
}

async function open({ upstream, ...settings }: GateSettings, log: Log): Promise<Gate> {
  if (upstream) return openGate({ ...settings, upstream }, log);
  const { openCheck } = await import('./embedding/check.js');
  return openCheck(settings, log);
}

async function openPublishing(
  given: GateSettings,
  gate: Gate,
  listeners: Listeners,
): Promise<Publisher | undefined> {
  if (!given.publishTo?.length) return undefined;
  const { openPublisher, publishingSettings } = await import('./publisher/open.js');
  const settings = publishingSettings(given, listeners.tor);
  return settings && openPublisher(settings, gate.issuer.keyring, gate.log, gate.clocks('').now);
}
