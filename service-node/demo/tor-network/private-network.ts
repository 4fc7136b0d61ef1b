/**
 * A whole Tor network on loopback: one directory authority, four relays, a tor that hosts the onion
 * services and a client. They are real tor processes that know of no other network.
 */
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SocksClient } from 'socks';
import { poll } from '../../../sdk-ts/common/async.js';
import { TorError } from '../../tor/errors.js';
import { frontsFileIn } from '../../tor/service-folder.js';
import { launchAuthority, reachConsensus } from './authority.js';
import { Supervisor, type Tor } from './supervisor.js';
import { type Authority, checkTarget, joiningLines } from './torrc.js';

/** Three is the least with which a circuit to an onion service can be built. */
const RELAYS = ['relay1', 'relay2', 'relay3', 'relay4'];
/** Each onion address has this port beside 80, so that trying it leaves the real target alone. */
const PROBE_PORT = 1;
const PROBE_TIMEOUT_MS = 15_000;

interface ServiceOptions {
  /** Where port 80 of the onion address leads: `127.0.0.1:PORT`. It need not be listening yet. */
  target: string;
  /** Begin each connection with a PROXY line that names its circuit. */
  proxyProtocol?: boolean;
  /** Switch tor's own proof of work on. Not every build of tor has it. */
  proofOfWork?: boolean;
  /** Makes it an Onionbalance backend of this address. */
  front?: string;
}

export interface PrivateNetworkOptions<Name extends string> {
  services: Record<Name, ServiceOptions>;
  /** The authority of a running network to join. Then only a client and a service are started. */
  authority?: Authority;
  /** Told of each step as it begins, in words fit to print. */
  onProgress?: (step: string) => void;
  /** Gives up the start. It has no effect on a network that has started. */
  signal?: AbortSignal;
  /** How long the start may take. Default: 3 minutes; it usually needs 15 to 20 seconds. */
  timeoutMs?: number;
}

export interface PrivateNetwork<Name extends string = string> {
  /** The client's SOCKS5 port on 127.0.0.1. Each SOCKS username gets circuits of its own. */
  socksPort: number;
  /** Each service's address, with `.onion`. */
  onions: Record<Name, string>;
  /** Each service's `HiddenServiceDir`, which holds its identity key. */
  keyFolders: Record<Name, string>;
  /** Lines for the torrc of any further tor, so that it joins this network and no other. */
  torrc: string;
  authority: Authority;
  client: Tor;
  /** The one tor that hosts all the services. */
  service: Tor;
  /** Resolves only if a tor ends before `stop` is called. */
  failed: Promise<TorError>;
  /** Ends every tor and removes its files. It may be called more than once. */
  stop(): Promise<void>;
}

/** Resolves once the client has reached every service. If it rejects, nothing is left behind. */
export async function startPrivateNetwork<Name extends string>(
  options: PrivateNetworkOptions<Name>,
): Promise<PrivateNetwork<Name>> {
  const { onProgress, signal, timeoutMs = 180_000 } = options;
  const services = Object.entries<ServiceOptions>(options.services);
  if (services.length === 0) {
    throw new TorError('tor_bad_input', 'a private network needs at least one onion service');
  }
  for (const [, { target }] of services) checkTarget(target);
  signal?.throwIfAborted();

  const supervisor = new Supervisor();
  let step = '';
  const begin = (next: string) => {
    supervisor.signal.throwIfAborted();
    step = next;
    onProgress?.(step);
  };
  let interrupt: (reason: unknown) => void = () => {};
  const interrupted = new Promise<never>((_, reject) => {
    interrupt = reject;
  });
  const onAbort = () => interrupt(signal?.reason);
  signal?.addEventListener('abort', onAbort);
  void supervisor.failed.then(interrupt);
  const timer = setTimeout(() => {
    const message = `the private Tor network was still ${step} after ${timeoutMs / 1000} s`;
    interrupt(new TorError('tor_timeout', message));
  }, timeoutMs);

  try {
    const assembling = assemble(supervisor, services, begin, options.authority);
    return (await Promise.race([assembling, interrupted])) as PrivateNetwork<Name>;
  } catch (error) {
    // A tor that dies drops its control connection first; its exit is the better explanation.
    const dropped = error instanceof TorError && error.code === 'tor_disconnected';
    const cause = dropped ? await Promise.race([supervisor.failed, sleep(1000, error)]) : error;
    await supervisor.stop();
    throw cause;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', onAbort);
  }
}

async function assemble(
  supervisor: Supervisor,
  services: [string, ServiceOptions][],
  begin: (step: string) => void,
  running?: Authority,
): Promise<PrivateNetwork> {
  const { signal } = supervisor;
  begin('starting a directory authority');
  const { authority, control } = running
    ? { authority: running, control: undefined }
    : await launchAuthority(supervisor);

  begin('starting relays');
  const probeTarget = await listenForProbes(signal);
  const hosted = await Promise.all(
    services.map(async ([name, options], index) => {
      const { target, proxyProtocol = false, proofOfWork = false, front } = options;
      const directory = await supervisor.folder('service', `onion${index}`);
      if (front) await writeFile(frontsFileIn(directory), `MasterOnionAddress ${front}\n`);
      const ports = { 80: target, [PROBE_PORT]: probeTarget };
      return { name, directory, ports, proxyProtocol, proofOfWork, isBackend: Boolean(front) };
    }),
  );
  const [client, service] = await Promise.all([
    supervisor.launchTor('client', authority, { kind: 'client' }),
    supervisor.launchTor('service', authority, { kind: 'service', services: hosted }),
    ...(control ? RELAYS : []).map((name) =>
      supervisor.launchTor(name, authority, { kind: 'relay' }),
    ),
  ]);
  const onions = new Map<string, string>();
  for (const { name, directory } of hosted) {
    onions.set(name, (await readFile(join(directory, 'hostname'), 'utf8')).trim());
  }

  begin('voting on a consensus');
  if (control) await reachConsensus(control, RELAYS.length + 1, signal);

  begin('publishing onion services');
  await client.control.command('SETCONF DisableNetwork=0');
  await publish(service, [...onions.values()], signal);

  begin('connecting to onion services');
  const listener = await client.control.getInfo('net/listeners/socks');
  const socksPort = Number(listener.match(/:(\d+)"/)?.[1]);
  await Promise.all([...onions.values()].map((onion) => reach(onion, socksPort, signal)));

  return {
    socksPort,
    onions: Object.fromEntries(onions),
    keyFolders: Object.fromEntries(hosted.map(({ name, directory }) => [name, directory])),
    torrc: joiningLines(authority),
    authority,
    client,
    service,
    failed: supervisor.failed,
    stop: () => supervisor.stop(),
  };
}

/** Puts the service online, and waits until relays have taken a descriptor of each address. */
async function publish({ control }: Tor, onions: string[], signal: AbortSignal): Promise<void> {
  const unpublished = new Set(onions);
  const unsubscribe = await control.subscribe('HS_DESC', ([line]) => {
    const [, action, address] = line?.text.split(' ') ?? [];
    if (action === 'UPLOADED') unpublished.delete(`${address}.onion`);
  });
  await control.command('SETCONF DisableNetwork=0');
  await poll(() => unpublished.size === 0, signal);
  await unsubscribe();
}

/** Holds its port until the network stops, so that PROBE_PORT never leads to another program. */
async function listenForProbes(signal: AbortSignal): Promise<string> {
  const server = createServer((socket) => {
    socket.on('error', () => {}).resume();
  });
  await once(server.listen({ host: '127.0.0.1', port: 0, signal }).unref(), 'listening');
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** The first try can come before the descriptor has reached the relay that the client asks. */
async function reach(onion: string, socksPort: number, signal: AbortSignal): Promise<void> {
  let attempt = 0;
  const { socket } = await poll(() => {
    attempt += 1;
    return SocksClient.createConnection({
      command: 'connect',
      // A new username keeps a retry off the circuit that failed, and visitors off this one.
      proxy: {
        type: 5,
        host: '127.0.0.1',
        port: socksPort,
        userId: `probe${attempt}`,
        password: '-',
      },
      destination: { host: onion, port: PROBE_PORT },
      timeout: PROBE_TIMEOUT_MS,
    }).catch(() => undefined);
  }, signal);
  socket.destroy();
}
