/** Carries a plan out, in an order in which visitors always have somewhere to go. */

import { existsSync } from 'node:fs';
import { readFile, realpath, rm } from 'node:fs/promises';
import { anySignal, poll } from '../../../sdk-ts/common/async.js';
import { messageOf } from '../../../sdk-ts/errors.js';
import { formatEndpoint } from '../../common/http/endpoint.js';
import type { Log } from '../../common/log.js';
import type { TorControl } from '../../tor/control.js';
import { applyEdits, revertEdit } from '../../tor/torrc-editor.js';
import { askServiceSettings, parseTorrc, servicesIn } from '../../tor/torrc-reader.js';
import { ensureAccount } from './account.js';
import { endBypass } from './bypass.js';
import { connectTo, TEMPORARY } from './control-port.js';
import { createFile, digestOf, missingFoldersOf, rewriteFile } from './files.js';
import { linkOf, logFileOf, startGate } from './gate-service.js';
import { listenersOf } from './host.js';
import type { Plan } from './plan.js';
import { RECORD_VERSION, type SetupRecord, saveRecord } from './record.js';
import { leadsToAny } from './services.js';
import type { SitePlan } from './site-plan.js';
import { undo } from './undo.js';
import { addClientKey, clientKeyFileIn, socksPortsOf, testSite, visit } from './visit.js';

const RELOAD_MS = 120_000;

/** Resolves to the sites that did not answer. If it rejects, it has tried to undo everything. */
export async function apply(plan: Plan, log: Log, signal: AbortSignal): Promise<SitePlan[]> {
  const records = plan.sites.map((site) => recordOf(site, plan));
  const reach = async (stage: SetupRecord['stage']): Promise<void> => {
    for (const record of records) await saveRecord(Object.assign(record, { stage }));
  };
  await requireUnchanged(plan);
  try {
    await reach('gate');
    const silent = await startGates(plan, log, signal);
    await requireUnchanged(plan);
    signal.throwIfAborted();
    await reach('tor');
    await repointTor(plan, log, signal);
    await reach('done');
    return silent;
  } catch (error) {
    log(`${signal.aborted ? 'interrupted' : messageOf(error)}\nrolling back`);
    await undo(records, log, plan.tor).catch((cause: unknown) => {
      throw new Error(`the roll-back is not complete: ${messageOf(cause)}`);
    });
    throw new Error('setup failed, and the site is as it was');
  }
}

function recordOf(site: SitePlan, { tor }: Plan): SetupRecord {
  const { gate, keys, address, files, edits, launch } = site;
  const links = launch?.units.map(linkOf) ?? [];
  const made = [...files.map(({ path }) => path), logFileOf(gate), ...links];
  return {
    version: RECORD_VERSION,
    gate,
    stage: 'gate',
    torrc: tor.torrc,
    base: tor.base,
    keys,
    address,
    listeners: listenersOf(site).map(formatEndpoint),
    edited: [...edits.keys()],
    added: [...edits.values()].flatMap(({ add }) => add.flatMap(({ lines }) => lines)),
    files: files.map(({ path, text }) => ({ path, sha256: digestOf(text) })),
    folders: [...new Set(made.flatMap(missingFoldersOf))],
    launch,
  };
}

/** The question may have stood for a long time. */
async function requireUnchanged({ files }: Plan): Promise<void> {
  for (const [path, content] of files) {
    if (existsSync(path) && content.equals(await readFile(path))) continue;
    throw new Error(`${path} has changed since it was read. Run this again`);
  }
}

async function startGates({ sites }: Plan, log: Log, signal: AbortSignal): Promise<SitePlan[]> {
  const silent: SitePlan[] = [];
  for (const site of sites) {
    const { gate, files, launch, data } = site;
    if (launch) {
      signal.throwIfAborted();
      log(`starting the gate ${gate}`);
      const { gid } = await ensureAccount();
      for (const file of files) await createFile(file, file.mode & 0o004 ? 0 : gid);
      await startGate(gate, launch, data, signal);
    }
    if (!(await testSite(site, signal))) silent.push(site);
  }
  return silent;
}

async function repointTor(plan: Plan, log: Log, signal: AbortSignal): Promise<void> {
  const { tor, sites, visit: wanted } = plan;
  const isOwnVisit = wanted && !wanted.socks;
  log('pointing tor at the gate');
  const edited = await editedFiles(plan);
  for (const [path, content] of edited) await rewriteFile(path, content);
  const clientKeys = new Map<SitePlan, string>();
  for (const site of sites.filter((it) => isOwnVisit && it.needsClientKey)) {
    clientKeys.set(site, await addClientKey(site, tor.account));
  }
  await tor.verify();
  await tor.reload(log);

  const control = await untilReloaded(plan, signal);
  let hasLeftovers = plan.temporary.length > 0 || clientKeys.size > 0;
  try {
    for (const site of sites) await endBypass(site, tor.uid, control);
    if (wanted) {
      const own = wanted.socks ? undefined : await socksPortsOf(control);
      hasLeftovers ||= own?.isNew ?? false;
      const socks = own?.ports ?? [wanted.socks ?? []].flat();
      for (const site of sites) {
        log(`visiting ${site.onion} through Tor, for up to ${wanted.seconds} s`);
        const [key, name] = [clientKeys.get(site), site.onion.replace('.onion', '')];
        const prepare = async (isRetry: boolean): Promise<void> => {
          if (!(await tor.isAlive())) throw new Error('tor has exited: its log says why');
          // Tor would keep a descriptor from before the new key, or with dead introduction points.
          if (isRetry && own) await control.command('SIGNAL NEWNYM');
        };
        if (key) await control.command(`ONION_CLIENT_AUTH_ADD ${name} ${key}`);
        await visit(site, { socks, seconds: wanted.seconds, signal, log, prepare }).finally(
          () => key && control.command(`ONION_CLIENT_AUTH_REMOVE ${name}`).catch(() => {}),
        );
      }
    }
  } finally {
    control.close();
  }
  if (!hasLeftovers) return;

  log('closing what was opened for the check');
  for (const { keys } of clientKeys.keys()) await rm(clientKeyFileIn(keys));
  for (const path of edited.keys()) {
    const now = await readFile(path);
    const lasting = revertEdit(now, TEMPORARY);
    if (!lasting.equals(now)) await rewriteFile(path, lasting);
  }
  await tor.verify();
  await tor.reload(log);
}

/** The new content of each file that changes. */
async function editedFiles(plan: Plan): Promise<Map<string, Buffer>> {
  const { tor, sites, files, entries, temporary } = plan;
  const opened = parseTorrc(temporary.join('\n')).map(([key]) => key);
  // Tor refuses port 0 beside another.
  const closing = entries.filter(({ key, value }) => opened.includes(key) && value === '0');
  const main = await realpath(tor.torrc);
  const edited = new Map<string, Buffer>();
  for (const [path, content] of files) {
    const next = applyEdits(content, [
      {
        owner: TEMPORARY,
        add: path === main ? [{ above: 0, lines: temporary }] : [],
        remove: closing.filter(({ file }) => file === path),
      },
      ...sites.map(({ gate, edits }) => ({ owner: gate, add: [], remove: [], ...edits.get(path) })),
    ]);
    if (!next.equals(content)) edited.set(path, next);
  }
  return edited;
}

/** Resolves to a control connection, once tor says that it sends visitors to the gates. */
async function untilReloaded(plan: Plan, signal: AbortSignal): Promise<TorControl> {
  const { tor, sites, control } = plan;
  const deadline = AbortSignal.timeout(RELOAD_MS);
  return poll(
    async () => {
      if (!(await tor.isAlive())) throw new Error('tor has exited: its log says why');
      const connection = await connectTo(tor, control).catch(() => undefined);
      if (!connection) return undefined;
      const services = await askServiceSettings(connection).then(servicesIn, () => []);
      if (sites.every((site) => services.some((it) => leadsToAny(it, listenersOf(site))))) {
        return connection;
      }
      connection.close();
      return undefined;
    },
    anySignal(signal, deadline),
  ).catch((error: unknown) => {
    throw deadline.aborted
      ? new Error(`tor has not taken up the new lines of ${tor.torrc}`)
      : error;
  });
}
