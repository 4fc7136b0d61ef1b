/** The tor of a gate with `--onion`: started by the first gate, and used by its successors. */

import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { sha256 } from '../common/hash.js';
import { MAX_SOCKET_PATH_BYTES } from '../common/http/socket-file.js';
import type { Cleanup } from '../common/lifecycle.js';
import { say } from '../common/log.js';
import { parseTextFile } from '../common/text-file.js';
import { type OwnTor, startOwnTor } from '../tor/own-tor.js';
import { frontsFileIn, frontsIn } from '../tor/service-folder.js';
import { BACKEND_LINE } from '../tor/service-lines.js';
import { readTorrc, servicesIn } from '../tor/torrc-reader.js';
import type { Inheritance, RunningTor } from './restart/messages.js';
import type { GateSettings } from './settings/schema.js';

export type GateTor = Omit<OwnTor, 'stop'> & { running: RunningTor };

export interface PlannedTor {
  keys: string;
  gateSocket: string;
  tlsGate: { path: string } | undefined;
  controlSocket: string;
  /** Call it once the gate listens on its sockets. */
  start(signal: AbortSignal): Promise<GateTor>;
}

const MAX_EXTRA_BYTES = 1024 * 1024;

/** Undefined without `--onion`. */
export async function planTor(
  given: GateSettings,
  inherited: Pick<Inheritance, 'tor'> | undefined,
  atExit: Cleanup,
): Promise<PlannedTor | undefined> {
  const { data, torrcExtra, onion } = given;
  const extra = torrcExtra ? await parseTextFile(torrcExtra, MAX_EXTRA_BYTES, String) : '';
  const [wantsSocks, hasTls] = [given.publishTo !== undefined, given.tlsCert !== undefined];
  const choices = JSON.stringify([resolve(data), extra, wantsSocks, hasTls]);
  const settings = onion ? sha256(choices).toString('hex') : undefined;
  const kept = inherited?.tor;
  if (inherited && kept?.settings !== settings) {
    throw new Error("the settings of the gate's own tor have changed: stop the gate and start it");
  }
  if (settings === undefined) return undefined;

  const [folder, keys] = [join(data, 'tor'), join(data, 'onion')];
  await requireBackendLine(keys, torrcExtra);
  const sockets = kept?.sockets ?? (await folderForSockets(folder, atExit));
  const paths = {
    keys,
    gateSocket: join(sockets, 'gate'),
    tlsGate: hasTls ? { path: join(sockets, 'tls') } : undefined,
    controlSocket: join(sockets, 'control'),
  };

  const start = async (signal: AbortSignal): Promise<GateTor> => {
    if (kept) {
      const { address, socks } = kept;
      // The first process watches it, and ends this one with it.
      const ended = new Promise<never>(() => {});
      return { address, socks, settled: Promise.resolve(), ended, running: kept };
    }
    const tor = await startOwnTor({ ...paths, folder, wantsSocks, extra, log: say, signal });
    atExit.defer(tor.stop);
    return { ...tor, running: { address: tor.address, socks: tor.socks, sockets, settings } };
  };
  return { ...paths, start };
}

async function folderForSockets(preferred: string, atExit: Cleanup): Promise<string> {
  if (Buffer.byteLength(join(preferred, 'control')) <= MAX_SOCKET_PATH_BYTES) {
    await mkdir(preferred, { recursive: true, mode: 0o700 });
    return preferred;
  }
  const folder = await mkdtemp(join(tmpdir(), 'postern-'));
  atExit.defer(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/** Otherwise the gate would serve only the front's address, and tor only the backend's. */
async function requireBackendLine(keys: string, torrcExtra: string | undefined): Promise<void> {
  const [front] = await frontsIn(keys);
  if (front === undefined) return;
  const extra = torrcExtra === undefined ? [] : await readTorrc(torrcExtra);
  if (servicesIn([['hiddenservicedir', keys], ...extra])[0]?.isBackend) return;
  const fault = `${frontsFileIn(keys)} makes this an Onionbalance backend of ${front}`;
  throw new Error(`${fault}: put "${BACKEND_LINE}" in the file of --torrc-extra`);
}
