/**
 * The private network's tor settings. Every torrc names the network's own directory authority, on
 * loopback, and no caller can add a line: without that, tor would join the public network.
 */
import { join } from 'node:path';
import { TorError } from '../../tor/errors.js';
import { BACKEND_LINE } from '../../tor/service-lines.js';
import { quote, torrcText } from '../../tor/torrc-syntax.js';

/** The time from one chance of a first vote to the next. It must divide half an hour. */
export const FIRST_VOTE_INTERVAL_SECONDS = 1800;

export interface Authority {
  orPort: number;
  dirPort: number;
  /** Hex SHA-1 of the key that certifies its votes. */
  v3Identity: string;
  /** Hex SHA-1 of its RSA key as a relay. */
  fingerprint: string;
}

export interface OnionService {
  directory: string;
  /** From the onion address's ports to `127.0.0.1:PORT`. */
  ports: Record<number, string>;
  proxyProtocol: boolean;
  proofOfWork?: boolean;
  /** Its directory must hold an `ob_config`. */
  isBackend?: boolean;
}

export type Role =
  | { kind: 'authority'; voteOffset: number }
  | { kind: 'relay' }
  | { kind: 'client' }
  | { kind: 'service'; services: OnionService[] };

interface Settings {
  name: string;
  directory: string;
  authority: Authority;
  role: Role;
}

/** The files to put in a tor's data directory, by name: `torrc` and those it refers to. */
export function torrcFiles(settings: Settings): Record<'torrc' | 'empty' | 'resolv.conf', string> {
  const torrc = torrcText([...commonLines(settings), ...roleLines(settings)]);
  return { torrc, empty: '', 'resolv.conf': 'nameserver 127.0.0.1\n' };
}

/** What keeps a tor that someone else starts on the private network, and off the public one. */
export function joiningLines(authority: Authority): string {
  return torrcText([...networkLines(authority), ...FETCH_EARLY]);
}

/** Throws unless `target` is somewhere that a private network's onion service may lead. */
export function checkTarget(target: string): string {
  if (!isPort(Number(/^127\.0\.0\.1:(\d+)$/.exec(target)?.[1]))) {
    const message = `an onion service's target must be 127.0.0.1:PORT, not ${JSON.stringify(target)}`;
    throw new TorError('tor_bad_input', message);
  }
  return target;
}

function commonLines({ directory, authority }: Settings): string[] {
  const path = (file: string) => quote(join(directory, file));
  return [
    ...networkLines(authority),
    `DataDirectory ${quote(directory)}`,
    'Log notice stdout',
    'ControlPort 127.0.0.1:auto',
    `ControlPortWriteToFile ${path('control-port')}`,
    'CookieAuthentication 1',
    // Covers the moment before the control connection takes ownership.
    `__OwningControllerProcess ${process.pid}`,
    'ShutdownWaitLength 0',
    'NumCPUs 1',
    `GeoIPFile ${path('empty')}`,
    `GeoIPv6File ${path('empty')}`,
  ];
}

function networkLines(authority: Authority): string[] {
  return [
    'TestingTorNetwork 1',
    authorityLine(authority),
    'UseDefaultFallbackDirs 0',
    // A limit learned at loopback speed would give up on circuits whenever the machine is busy.
    'LearnCircuitBuildTimeout 0',
  ];
}

function authorityLine({ orPort, dirPort, v3Identity, fingerprint }: Authority): string {
  const isDigest = (hex: string) => /^[0-9A-F]{40}$/i.test(hex);
  if (![orPort, dirPort].every(isPort) || ![v3Identity, fingerprint].every(isDigest)) {
    throw new TorError('tor_bad_input', 'a directory authority needs two ports and two digests');
  }
  const flags = `orport=${orPort} no-v2 v3ident=${v3Identity}`;
  return `DirAuthority authority ${flags} 127.0.0.1:${dirPort} ${fingerprint}`;
}

function roleLines(settings: Settings): string[] {
  const { role, authority } = settings;
  switch (role.kind) {
    case 'authority':
      return [
        ...relayLines(settings, authority.orPort),
        ...votingLines(authority, role.voteOffset),
      ];
    case 'relay':
      return relayLines(settings, 'auto');
    case 'client':
      return [...EDGE_LINES, 'SocksPort 127.0.0.1:auto ExtendedErrors'];
    case 'service':
      return [...EDGE_LINES, 'SocksPort 0', ...role.services.flatMap(serviceLines)];
  }
}

const FETCH_EARLY = ['FetchDirInfoEarly 1', 'FetchDirInfoExtraEarly 1'];
/** Client and service stay offline until there is a consensus, or they would back off for long. */
const EDGE_LINES = ['DisableNetwork 1', ...FETCH_EARLY];

function relayLines({ name, directory }: Settings, orPort: number | 'auto'): string[] {
  return [
    `Nickname ${name}`,
    'Address 127.0.0.1',
    'AddressDisableIPv6 1',
    `ORPort 127.0.0.1:${orPort}`,
    'SocksPort 0',
    'ExitRelay 0',
    'AssumeReachable 1',
    'ContactInfo none',
    'ServerDNSDetectHijacking 0',
    `ServerDNSResolvConfFile ${quote(join(directory, 'resolv.conf'))}`,
  ];
}

function votingLines({ dirPort }: Authority, voteOffset: number): string[] {
  return [
    `DirPort 127.0.0.1:${dirPort}`,
    'AuthoritativeDirectory 1',
    'V3AuthoritativeDirectory 1',
    // Hourly votes give onion services the same time periods as on the public network.
    'V3AuthVotingInterval 3600',
    'V3AuthVoteDelay 2',
    'V3AuthDistDelay 2',
    `TestingV3AuthInitialVotingInterval ${FIRST_VOTE_INTERVAL_SECONDS}`,
    'TestingV3AuthInitialVoteDelay 2',
    'TestingV3AuthInitialDistDelay 2',
    `TestingV3AuthVotingStartOffset ${voteOffset}`,
    'TestingDirAuthVoteGuard *',
    'TestingDirAuthVoteHSDir *',
  ];
}

function serviceLines(service: OnionService): string[] {
  const { directory, ports, proxyProtocol, proofOfWork, isBackend } = service;
  return [
    `HiddenServiceDir ${quote(directory)}`,
    ...Object.entries(ports).map(([port, to]) => `HiddenServicePort ${port} ${checkTarget(to)}`),
    ...(proxyProtocol ? ['HiddenServiceExportCircuitID haproxy'] : []),
    ...(proofOfWork ? ['HiddenServicePoWDefensesEnabled 1'] : []),
    ...(isBackend ? [BACKEND_LINE] : []),
  ];
}

function isPort(port: number): boolean {
  return Number.isInteger(port) && port > 0 && port < 65_536;
}
