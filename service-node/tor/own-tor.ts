/** The tor that a gate runs for itself. Unless extra lines say otherwise, it joins the public network. */

import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { poll, resolvesWithin } from '../../sdk-ts/common/async.js';
import { ignoring } from '../common/errors.js';
import type { Endpoint } from '../common/http/endpoint.js';
import type { Log } from '../common/log.js';
import { TorControl } from './control.js';
import { TorError } from './errors.js';
import { Program } from './program.js';
import { controlLines, hasProofOfWork, serviceLines } from './service-lines.js';
import { quote, torrcText } from './torrc-syntax.js';

export interface OwnTorOptions {
  /** Tor's data directory. */
  folder: string;
  /** The `HiddenServiceDir`. */
  keys: string;
  gateSocket: string;
  /** Where port 443 leads, if anywhere. */
  tlsGate?: Endpoint | undefined;
  controlSocket: string;
  wantsSocks: boolean;
  /** The operator's lines. They come last, so they win, and apply to the service. */
  extra: string;
  log: Log;
  /** Gives up the start. */
  signal: AbortSignal;
}

export interface OwnTor {
  /** With `.onion`. */
  address: string;
  /** `HOST:PORT`, if it was wanted. */
  socks: string | undefined;
  /** Resolves when the address is published, or should long have been. */
  settled: Promise<void>;
  /** Resolves when tor has ended, to an error with the end of its log. */
  ended: Promise<TorError>;
  stop(): Promise<void>;
}

const START_MS = 120_000;
const STOP_MS = 5000;
const SLOW_PUBLICATION_MS = 180_000;

/** Resolves once tor runs and has its address, which is before visitors can reach it. */
export async function startOwnTor(options: OwnTorOptions): Promise<OwnTor> {
  const program = new Program('tor', await writeTorrc(options));
  const givenUp = new AbortController();
  void program.ended.then((error) => givenUp.abort(error));
  const timer = setTimeout(() => {
    givenUp.abort(new TorError('tor_timeout', `tor did not start in ${START_MS / 1000} s`));
  }, START_MS);
  const onAbort = (): void => givenUp.abort(options.signal.reason);
  options.signal.addEventListener('abort', onAbort);
  try {
    options.signal.throwIfAborted();
    return await takeOwnership(program, options, givenUp.signal);
  } catch (error) {
    await program.kill();
    throw error;
  } finally {
    clearTimeout(timer);
    options.signal.removeEventListener('abort', onAbort);
  }
}

/** Resolves to tor's arguments. */
async function writeTorrc(options: OwnTorOptions): Promise<string[]> {
  const { folder, keys, gateSocket, tlsGate, controlSocket, wantsSocks, extra, log } = options;
  const proofOfWork = await hasProofOfWork();
  if (!proofOfWork) log('this tor has no proof of work, so a flood of introductions can stop it');
  const lines = torrcText([
    '# Written at each start of the gate. Add lines with --torrc-extra.',
    `DataDirectory ${quote(folder)}`,
    'Log notice stdout',
    `SocksPort ${wantsSocks ? '127.0.0.1:auto' : 0}`,
    ...controlLines({ path: controlSocket }),
    // Covers the moment before the control connection takes ownership.
    `__OwningControllerProcess ${process.pid}`,
    ...serviceLines({ keys, gate: { path: gateSocket }, tlsGate, proofOfWork }),
  ]);
  const [torrc, empty] = [join(folder, 'torrc'), join(folder, 'torrc-defaults')];
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const text = `${lines}${extra}\n`;
  // Only if it has changed, so that a gate can start again on a full disk.
  if ((await readFile(torrc, 'utf8').catch(() => {})) !== text) {
    await writeFile(torrc, text, { mode: 0o600 });
  }
  // An empty defaults file keeps the system's own settings out.
  await writeFile(empty, '', { mode: 0o600 });
  return ['--defaults-torrc', empty, '-f', torrc];
}

async function takeOwnership(
  program: Program,
  { keys, controlSocket, wantsSocks, log }: OwnTorOptions,
  signal: AbortSignal,
): Promise<OwnTor> {
  const address = { path: controlSocket };
  const connect = () => TorControl.connect({ address, signal }).catch(ignoring('tor_disconnected'));
  const owner = await poll(connect, signal);
  // Tor now exits when this connection closes, even if we die by SIGKILL.
  await owner.command('TAKEOWNERSHIP');
  const onion = (await readFile(join(keys, 'hostname'), 'utf8')).trim();
  const listeners = wantsSocks ? await owner.getInfo('net/listeners/socks') : '';
  let settle = (): void => {};
  const settled = new Promise<void>((resolve) => {
    settle = resolve;
  });
  const [publishes] = await owner.command('GETCONF PublishHidServDescriptors');
  if (publishes?.text.endsWith('=0')) settle();
  else await watchPublication(owner, onion, program, log, settle);
  return {
    address: onion,
    socks: /"(127\.0\.0\.1:\d+)"/.exec(listeners)?.[1],
    settled,
    ended: program.ended,
    async stop() {
      // Killing it at once would lose its record of guards, and new guards are new risk.
      owner.close();
      await resolvesWithin(program.ended, STOP_MS);
      await program.kill();
    },
  };
}

/** `settle` is called when the first relay has taken a descriptor, or that is overdue. */
async function watchPublication(
  control: TorControl,
  onion: string,
  program: Program,
  log: Log,
  settle: () => void,
): Promise<void> {
  let isPublished = false;
  const overdue = setTimeout(() => {
    const stage = program.log.match(/Bootstrapped \d+%/g)?.at(-1) ?? 'no progress';
    log(`tor has not published the address yet (${stage}): check the network and the clock`);
    settle();
  }, SLOW_PUBLICATION_MS).unref();
  // It never unsubscribes: a command that timed out in a flood would close the connection, and tor.
  await control.subscribe('HS_DESC', ([line]) => {
    const [, action, name] = line?.text.split(' ') ?? [];
    if (isPublished || action !== 'UPLOADED' || `${name}.onion` !== onion) return;
    isPublished = true;
    clearTimeout(overdue);
    log('tor has published the address');
    settle();
  });
}
