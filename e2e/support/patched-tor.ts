/** Further tors on a private network, with or without our patches. */

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { connect, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SocksClient } from 'socks';
import { poll } from '../../sdk-ts/common/async.js';
import type { PrivateNetwork } from '../../service-node/demo/tor-network/private-network.js';
import { TorControl } from '../../service-node/tor/control.js';
import { Program } from '../../service-node/tor/program.js';
import { reservePort } from './ports.js';

/** Set by `npm test`, `npm run e2e` and `npm run bench`. */
export const PATCHED_TOR = process.env.POSTERN_PATCHED_TOR ?? '';

const START_MS = 120_000;

export interface JoinedTor {
  control: TorControl;
  /** `HOST:PORT`. */
  controlAddress: string;
  socksPort: number;
  /** Its data directory. */
  folder: string;
  pid: number;
  log(): string;
  /** The sum of one of tor's own counters, over its labels. */
  metric(name: string): Promise<number>;
  stop(): Promise<void>;
}

/** Resolves once it can build circuits. In `lines`, `DATA` stands for its data directory. */
export async function joinPatchedTor(network: PrivateNetwork, lines: string[]): Promise<JoinedTor> {
  const folder = await mkdtemp(join(tmpdir(), 'postern-patched-'));
  const [socksPort, port, metricsPort] = [
    await reservePort(),
    await reservePort(),
    await reservePort(),
  ];
  const torrc = [
    network.torrc,
    'DataDirectory DATA',
    'Log notice stdout',
    `SocksPort 127.0.0.1:${socksPort} ExtendedErrors`,
    `ControlPort 127.0.0.1:${port}`,
    'CookieAuthentication 1',
    `MetricsPort 127.0.0.1:${metricsPort}`,
    'MetricsPortPolicy accept 127.0.0.1',
    `__OwningControllerProcess ${process.pid}`,
    ...lines,
  ];
  await writeFile(join(folder, 'torrc'), `${torrc.join('\n').replaceAll('DATA', folder)}\n`);
  await writeFile(join(folder, 'empty'), '');
  const args = ['--defaults-torrc', join(folder, 'empty'), '-f', join(folder, 'torrc')];
  const program = new Program(PATCHED_TOR, args);
  const stop = async (): Promise<void> => {
    await program.kill();
    await rm(folder, { recursive: true, force: true });
  };

  try {
    const [address, signal] = [{ host: '127.0.0.1', port }, AbortSignal.timeout(START_MS)];
    const control = await poll(
      () => TorControl.connect({ address }).catch(() => undefined),
      signal,
    );
    await poll(async () => (await control.getInfo('status/circuit-established')) === '1', signal);
    return {
      control,
      controlAddress: `127.0.0.1:${port}`,
      socksPort,
      folder,
      pid: Number(await control.getInfo('process/pid')),
      log: () => program.log,
      metric: (name) => readMetric(metricsPort, name),
      stop,
    };
  } catch (cause) {
    await stop();
    throw new Error(`the patched tor did not start:\n${program.log}`, { cause });
  }
}

/** A patched tor with one service that leads to a gate at `gatePort`, once relays have its descriptor. */
export async function joinPatchedService(
  network: PrivateNetwork,
  gatePort: number,
): Promise<JoinedTor & { onion: string; keys: string }> {
  const tor = await joinPatchedTor(network, [
    'HiddenServiceDir DATA/onion',
    `HiddenServicePort 80 127.0.0.1:${gatePort}`,
    'HiddenServiceExportCircuitID haproxy',
    'HiddenServicePoWDefensesEnabled 1',
  ]);
  const keys = join(tor.folder, 'onion');
  const onion = (await readFile(join(keys, 'hostname'), 'utf8')).trim();
  const uploaded = `hs/service/descs/${onion.replace('.onion', '')}`;
  await poll(() => tor.control.getInfo(uploaded), AbortSignal.timeout(START_MS));
  return { ...tor, onion, keys };
}

/** On circuits of its own. Aborting gives the attempt up, so that tor does not retry. */
export async function connectThrough(
  socksPort: number,
  onion: string,
  signal: AbortSignal,
): Promise<Socket> {
  const existing_socket = connect({ host: '127.0.0.1', port: socksPort, signal });
  await once(
    existing_socket.on('error', () => {}),
    'connect',
  );
  const { socket } = await SocksClient.createConnection({
    command: 'connect',
    existing_socket,
    proxy: { type: 5, host: '127.0.0.1', port: socksPort, userId: randomUUID(), password: '-' },
    destination: { host: onion, port: 80 },
    timeout: START_MS,
  });
  return socket;
}

/** Takes the place of `postern proxy`, to put whatever `next` gives in each introduction. */
export function supplyIntroductions(
  { control }: JoinedTor,
  next: () => Uint8Array | undefined,
): Promise<() => Promise<void>> {
  return control.subscribe('HS_INTRO_SEND', ([line]) => {
    const [circuit, data] = [line?.text.split(' ')[2], Buffer.from(next() ?? []).toString('hex')];
    control.command(`HSINTRODATA ${circuit} ${data}`.trim()).catch(() => {});
  });
}

async function readMetric(port: number, name: string): Promise<number> {
  const text = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  const values = [...text.matchAll(new RegExp(`^${name}(?:\\{.*\\})? (\\d+)$`, 'gm'))];
  if (values.length === 0) throw new Error(`tor has no metric ${name}`);
  return values.reduce((sum, [, value]) => sum + Number(value), 0);
}
