/** The course of `postern setup` and of its `--undo`: look, show, ask, act. */

import { realpath, rm } from 'node:fs/promises';
import { lockFolder } from '../../common/folder-lock.js';
import type { Log } from '../../common/log.js';
import { apply } from './apply.js';
import { isRunning, startGate } from './gate-service.js';
import { knownGates } from './host.js';
import { placesOf, RECORD_FOLDER } from './layout.js';
import { type Choices, chooseTor, makePlan } from './plan.js';
import { readRecords, type SetupRecord } from './record.js';
import { doneLines, nextCommands, planLines, skippedLines, undoLines } from './report.js';
import { leadsToAny, readServices } from './services.js';
import { listenersOfRecord, undo, warningsAfterUndo } from './undo.js';

export interface Operator {
  show(lines: string[]): void;
  /** Progress. It must not throw if the terminal has gone. */
  log: Log;
  /** Rejects unless the operator agrees. */
  agree(): Promise<void>;
}

export interface Scope {
  torrc: string | undefined;
  service: string | undefined;
}

export async function setUp(choices: Choices & Scope, operator: Operator): Promise<void> {
  const { show, log } = operator;
  // Before tor is looked for, since what an interrupted run left may be why it is not running.
  const unfinished = await filter(await recordsIn(choices), async (it) => !(await isInPlace(it)));
  if (unfinished.length > 0) {
    show(['An earlier setup was interrupted, or tor no longer leads to it. It must go first.']);
    await takeOut(unfinished, operator);
  }

  const tor = await chooseTor(choices.torrc);
  const earlier = await recordsIn({ ...choices, torrc: tor.torrc });
  const plan = await makePlan(tor, choices);
  show(skippedLines(plan));
  for (const record of earlier) await revive(record, operator);
  if (plan.sites.length > 0) {
    show(planLines(plan));
    const silent = await withConsent(operator, (signal) => apply(plan, log, signal));
    show(doneLines(plan, silent));
  }
  const faults = plan.skipped.filter(({ kind }) => kind === 'fault').map(({ keys }) => keys);
  if (faults.length > 0) throw new Error(`setup has not protected ${faults.join(' and ')}`);
  if (plan.sites.length > 0) return;
  if (plan.skipped.every(({ kind }) => kind === 'no-site')) throw new Error('found no web site');
  show(earlier.flatMap(({ gate }) => nextCommands(gate)));
}

export async function undoSetup(scope: Scope, operator: Operator): Promise<void> {
  const records = await recordsIn(scope);
  if (records.length === 0) return operator.show(['There is nothing of postern setup to undo.']);
  await takeOut(records, operator);
  operator.show(
    records.map(({ address }) => `http://${address} leads straight to its site again.`),
  );
  for (const record of records) operator.show(await warningsAfterUndo(record));
}

async function takeOut(records: SetupRecord[], operator: Operator): Promise<void> {
  operator.show(undoLines(records));
  await withConsent(operator, () => undo(records, operator.log));
}

/** Starts an earlier run's gate if it has stopped, as after a boot without systemd. */
async function revive({ gate, launch }: SetupRecord, operator: Operator): Promise<void> {
  const known = (await knownGates()).find((it) => it.gate === gate);
  const data = known?.settings.data ?? placesOf(gate).data;
  if (!launch || (await isRunning(data))) return;
  operator.show([`The gate ${gate} is not running, so its site is down. Setup will start it.`]);
  await withConsent(operator, (signal) => startGate(gate, launch, data, signal));
  operator.show(['It is running again.']);
}

async function isInPlace(record: SetupRecord): Promise<boolean> {
  if (record.stage !== 'done') return false;
  const listeners = await listenersOfRecord(record);
  // A torrc that cannot be read is reported when it is needed.
  const services = await readServices(record).catch(() => undefined);
  return services?.some(({ service }) => leadsToAny(service, listeners)) ?? true;
}

async function recordsIn({ torrc, service }: Scope): Promise<SetupRecord[]> {
  const real = (path: string): Promise<string> => realpath(path).catch(() => path);
  return filter(
    await readRecords(),
    async (record) =>
      record.keys === (service ?? record.keys) &&
      (await real(record.torrc)) === (await real(torrc ?? record.torrc)),
  );
}

async function withConsent<Result>(
  operator: Operator,
  act: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const seen = JSON.stringify(await readRecords());
  await operator.agree();
  // The operator's own session may run through this tor, and be cut on the way.
  process.on('SIGHUP', () => {});
  const unlock = await lockFolder(RECORD_FOLDER, 'postern setup');
  const stop = new AbortController();
  const onStop = (): void => stop.abort();
  // Only meanwhile, so that Ctrl-C still ends a later question. A second one must not end a roll-back.
  process.on('SIGINT', onStop).on('SIGTERM', onStop);
  try {
    if (JSON.stringify(await readRecords()) === seen) return await act(stop.signal);
    throw new Error('another postern setup has run meanwhile. Run this again');
  } finally {
    if ((await readRecords()).length === 0) await rm(RECORD_FOLDER, { recursive: true });
    await unlock();
    process.off('SIGINT', onStop).off('SIGTERM', onStop);
  }
}

async function filter<Item>(all: Item[], test: (item: Item) => Promise<boolean>): Promise<Item[]> {
  const results = await Promise.all(all.map(test));
  return all.filter((_, at) => results[at]);
}
