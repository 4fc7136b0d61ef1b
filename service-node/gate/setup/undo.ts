/** Takes back what a record describes, from whichever step it had reached. Each step can be repeated. */

import { existsSync } from 'node:fs';
import { readFile, realpath, rm, rmdir } from 'node:fs/promises';
import { poll } from '../../../sdk-ts/common/async.js';
import { messageOf } from '../../../sdk-ts/errors.js';
import { ignoring } from '../../common/errors.js';
import { type Endpoint, formatEndpoint } from '../../common/http/endpoint.js';
import type { Log } from '../../common/log.js';
import { endpoint } from '../../common/values.js';
import { revertEdit } from '../../tor/torrc-editor.js';
import {
  askServiceSettings,
  parsePort,
  parseTorrc,
  serviceOption,
  servicesIn,
  torrcFiles,
} from '../../tor/torrc-reader.js';
import { probe } from '../checkup/probe.js';
import { isUnderstood } from '../checkup/site.js';
import { outputOf } from './commands.js';
import { requireRevertible } from './conflicts.js';
import { connectTo, findControlPort, TEMPORARY } from './control-port.js';
import { digestOf, removeDraftOf, rewriteFile } from './files.js';
import { logFileOf, stopGate } from './gate-service.js';
import { knownGates, listenersOf } from './host.js';
import { readRecords, removeRecord, type SetupRecord, saveRecord } from './record.js';
import { RunningTor } from './running-tor.js';
import { leadsToAny, readServices } from './services.js';
import { clientKeyFileIn } from './visit.js';

const RELOAD_MS = 120_000;

/** The gate's ports, as setup chose them and as its settings have them now. */
export async function listenersOfRecord({ gate, listeners }: SetupRecord): Promise<Endpoint[]> {
  const known = (await knownGates()).filter((it) => it.gate === gate);
  return [
    ...listeners.map((it) => endpoint(it)),
    ...known.flatMap(({ settings }) => listenersOf(settings)),
  ];
}

/** `known` is their tor, which is started again if it has exited. */
export async function undo(records: SetupRecord[], log: Log, known?: RunningTor): Promise<void> {
  for (const torrc of new Set(records.map((record) => record.torrc))) {
    const touched = records.filter((it) => it.torrc === torrc && it.stage !== 'gate');
    if (touched.length > 0) await restoreTor(touched, log, known);
  }
  for (const record of records) await removeGate(record, log);
}

/** While it had a gate, the site may have moved, or stopped taking the PROXY line. */
export async function warningsAfterUndo(record: SetupRecord): Promise<string[]> {
  const services = await readServices(record).catch(() => []);
  const service = services.find((it) => it.service.keys === record.keys)?.service;
  const gated = parseTorrc(record.added.join('\n')).flatMap(([key, value]) =>
    serviceOption(key) === 'port' ? parsePort(value).virtual : [],
  );
  const warnings: string[] = [];
  for (const { virtual, target: at } of service?.ports ?? []) {
    if (!gated.includes(virtual)) continue;
    const tls = virtual === 443 ? { rejectUnauthorized: false } : undefined;
    const ask = (proxyLine = false) =>
      probe({ at, path: '/', host: record.address, tls, proxyLine });
    const port = `WARNING: Port ${virtual} leads to ${formatEndpoint(at)}`;
    const outcome = await ask(service?.sendsProxyLine);
    if (outcome.kind === 'unreachable') {
      warnings.push(
        `${port}, where nothing answers. Start the site, or mend that line and reload tor.`,
      );
    } else if (service?.sendsProxyLine && !isUnderstood(outcome) && isUnderstood(await ask())) {
      warnings.push(
        `${port}, which refuses tor's PROXY line. Switch it on there again (in nginx, proxy_protocol).`,
      );
    }
  }
  return warnings;
}

async function restoreTor(records: SetupRecord[], log: Log, known?: RunningTor): Promise<void> {
  const [{ torrc, base }] = records as [SetupRecord];
  const isThere = existsSync(torrc);
  const reached = isThere ? await torrcFiles(torrc, base) : [];
  const named = [...reached, ...records.flatMap(({ edited }) => edited)].filter(existsSync);
  const restored = new Map<string, Buffer>();
  for (const path of new Set(await Promise.all(named.map((it) => realpath(it))))) {
    await removeDraftOf(path).catch(() => {});
    const now = await readFile(path);
    const before = records.reduce(
      (content, { gate, added }) => revertEdit(content, gate, added),
      revertEdit(now, TEMPORARY),
    );
    if (!before.equals(now)) restored.set(path, before);
  }
  const listeners: Endpoint[] = [];
  for (const record of isThere ? records : []) {
    // A gate that ran before setup runs on, and other services may lead to it.
    const own = record.launch ? await listenersOfRecord(record) : [];
    requireRevertible(
      record,
      own,
      await readServices(record),
      await readServices(record, restored),
    );
    listeners.push(...own);
  }

  log(`restoring ${torrc}`);
  for (const record of records) await saveRecord({ ...record, stage: 'tor' });
  for (const [path, content] of restored) await rewriteFile(path, content);
  for (const { keys } of records) await rm(clientKeyFileIn(keys), { force: true });
  const tors = known ? [known] : isThere ? await torsOf(torrc, records) : [];
  if (tors.length === 0) log('tor is not running, and will read that when it starts');
  for (const tor of tors) {
    await tor.verify().catch((error: unknown) => {
      const next = 'The gate runs on. Mend that, and run postern setup --undo';
      throw new Error(`${messageOf(error)}\n${next}`);
    });
    await tor.reload(log);
    await untilLeft(tor, listeners);
  }
}

async function torsOf(torrc: string, records: SetupRecord[]): Promise<RunningTor[]> {
  const folders = records.map(({ keys }) => keys).filter(existsSync);
  const tors: RunningTor[] = [];
  for (const tor of await RunningTor.reading(torrc)) {
    if (folders.length === 0 || (await tor.ownsAny(folders))) tors.push(tor);
  }
  return tors;
}

/** A flooded tor takes a while to reload, and until then the gate must stay. */
async function untilLeft(tor: RunningTor, listeners: Endpoint[]): Promise<void> {
  const address = await findControlPort(tor);
  if (!address) return;
  const control = await connectTo(tor, address);
  const hasLeft = async (): Promise<boolean> =>
    !servicesIn(await askServiceSettings(control)).some((it) => leadsToAny(it, listeners));
  await poll(hasLeft, AbortSignal.timeout(RELOAD_MS))
    .finally(() => control.close())
    .catch(() => {
      throw new Error('tor still leads to the gate. Restart tor, and run postern setup --undo');
    });
}

async function removeGate(record: SetupRecord, log: Log): Promise<void> {
  const { gate, launch, files, folders } = record;
  if (launch) {
    log(`stopping the gate ${gate}`);
    await stopGate(gate, launch);
    await rm(logFileOf(gate), { force: true });
  }
  for (const { path, sha256 } of files) {
    await removeDraftOf(path);
    const now = await readFile(path).catch(ignoring('ENOENT'));
    if (now && digestOf(now) !== sha256) log(`keeping ${path}, since you have changed it`);
    else await rm(path, { force: true });
  }
  for (const folder of folders.toReversed()) await removeFolder(folder, gate);
  if (launch?.units.length) await outputOf(['systemctl', 'daemon-reload']);
  await removeRecord(record);
}

/** One that another gate has come to share is left to that gate's record. */
async function removeFolder(folder: string, gate: string): Promise<void> {
  await rmdir(folder).catch(() => {});
  for (const other of await readRecords()) {
    const isHeir = other.gate !== gate && existsSync(folder) && !other.folders.includes(folder);
    if (isHeir) await saveRecord({ ...other, folders: [folder, ...other.folders] });
  }
}
