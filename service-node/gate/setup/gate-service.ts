/** Starts and stops a gate: by its units, or where there is no systemd as a plain process. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants, existsSync } from 'node:fs';
import { mkdir, open, readFile, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { anySignal, poll, sleep } from '../../../sdk-ts/common/async.js';
import { ignoring } from '../../common/errors.js';
import { gatesIn } from '../admin/client.js';
import { ensureAccount } from './account.js';
import { asUser, ENVIRONMENT, lastLines, outputOf, run } from './commands.js';
import { gateCommand } from './gate-files.js';
import { placesOf, UNIT_FOLDER } from './layout.js';
import { listProcesses, type Process, seesOur } from './processes.js';
import type { Launch } from './record.js';
import { hasSystemd, propertyOf } from './systemd.js';

/** The host may be very busy. */
const START_MS = 120_000;
/** More than `drain-seconds`, as in the unit. */
const STOP_MS = 35_000;

export const logFileOf = (gate: string): string => join(placesOf(gate).logs, 'gate.log');

/** The link that enables a unit. */
export function linkOf(unit: string): string {
  const target = unit.endsWith('.socket') ? 'sockets' : 'multi-user';
  return `${UNIT_FOLDER}/${target}.target.wants/${unit}`;
}

export async function isRunning(data: string): Promise<boolean> {
  return (await gatesIn(data)).length > 0;
}

/** Resolves when the gate takes commands, which is after it has begun to listen. */
export async function startGate(
  gate: string,
  launch: Launch,
  data: string,
  signal: AbortSignal,
): Promise<void> {
  const isManaged = launch.units.length > 0 && (await hasSystemd());
  const { hasEnded, log } = await (isManaged ? startUnits(gate, launch) : spawnGate(gate, launch));
  const deadline = AbortSignal.timeout(START_MS);
  const outcome = await poll(
    async () => ((await isRunning(data)) ? 'started' : (await hasEnded()) && 'ended'),
    anySignal(signal, deadline),
  ).catch((error: unknown) => {
    if (!deadline.aborted) throw error;
  });
  if (outcome !== 'started') throw new Error(`the gate did not start:\n${lastLines(await log())}`);
}

interface Started {
  hasEnded(): Promise<boolean>;
  log(): Promise<string>;
}

async function startUnits(gate: string, { units }: Launch): Promise<Started> {
  const [service, since] = [`${gate}.service`, `--since=@${Math.floor(Date.now() / 1000)}`];
  await run(['systemctl', 'daemon-reload']);
  await run(['systemctl', 'enable', ...units]);
  // If this fails, the journal says more than systemctl does.
  await outputOf(['systemctl', 'start', ...units]);
  return {
    hasEnded: async () => (await propertyOf(service, 'ActiveState')) !== 'active',
    async log() {
      await outputOf(['journalctl', '--sync']);
      const filters = units.map((unit) => `--unit=${unit}`);
      const lines = (await outputOf(['journalctl', '--output=cat', since, ...filters])) ?? '';
      return [...new Set(lines.match(/^postern: .*/gm) ?? lines.split('\n'))].join('\n');
    },
  };
}

async function spawnGate(gate: string, { groups, variables }: Launch): Promise<Started> {
  const { data, logs } = placesOf(gate);
  const account = await ensureAccount();
  for (const folder of [data, logs]) await mkdir(folder, { recursive: true, mode: 0o700 });
  // As systemd would: a gate may have been tried as root.
  await run(['chown', '-hR', `${account.uid}:${account.gid}`, await realpath(data)]);
  const { O_WRONLY, O_CREAT, O_APPEND, O_NOFOLLOW } = constants;
  const file = await open(logFileOf(gate), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW, 0o600);
  const user = { ...account, groups: [...account.groups, ...groups] };
  const [program, ...args] = asUser(user, gateCommand(gate));
  const child = spawn(program, args, {
    cwd: '/',
    env: { ...ENVIRONMENT, ...variables },
    detached: true,
    stdio: ['ignore', file.fd, file.fd],
  });
  child.unref();
  await once(child, 'spawn').finally(() => file.close());
  return {
    hasEnded: async () => child.exitCode !== null || child.signalCode !== null,
    log: () => readFile(logFileOf(gate), 'utf8'),
  };
}

/** Resolves when it has finished its requests and gone. It may never have started. */
export async function stopGate(gate: string, { units }: Launch): Promise<void> {
  if (units.length > 0) {
    // The socket comes first, or it would start the gate again.
    for (const unit of units) {
      const isUp = !/^(inactive|)$/.test(await propertyOf(unit, 'ActiveState'));
      if (isUp) await run(['systemctl', 'stop', unit]);
      await outputOf(['systemctl', 'reset-failed', unit]);
    }
    for (const unit of units) {
      const isEnabled = existsSync(linkOf(unit));
      // It fails for a unit whose file has gone, which then starts nothing.
      await (isEnabled ? run : outputOf)(['systemctl', 'disable', unit]);
    }
  }
  const running = await processesOf(gate);
  // After `postern restart`, the first process passes signals on, and a second one would cut the drain short.
  const firsts = running.filter(({ parent }) => !running.some(({ pid }) => pid === parent));
  send('SIGTERM', firsts);
  const deadline = performance.now() + STOP_MS;
  while ((await processesOf(gate)).length > 0 && performance.now() < deadline) await sleep(200);
  send('SIGKILL', await processesOf(gate));
}

async function processesOf(gate: string): Promise<Process[]> {
  const ending = ['', ...gateCommand(gate).slice(2)].join('\0');
  const named = (await listProcesses()).filter(({ args }) => args.join('\0').endsWith(ending));
  const areOurs = await Promise.all(named.map((it) => seesOur(it, placesOf(gate).data)));
  return named.filter((_, at) => areOurs[at]);
}

function send(signal: NodeJS.Signals, processes: Process[]): void {
  for (const { pid } of processes) {
    try {
      process.kill(pid, signal);
    } catch (error) {
      ignoring('ESRCH')(error);
    }
  }
}
