/** The torrc lines that put an onion service in front of a gate. */

import { type Endpoint, formatEndpoint } from '../common/http/endpoint.js';
import { Program } from './program.js';
import { quote } from './torrc-syntax.js';

/** Has tor take introductions for the fronts that the `ob_config` of a service names. */
export const BACKEND_LINE = 'HiddenServiceOnionbalanceInstance 1';

export interface GatedService {
  /** The `HiddenServiceDir`. */
  keys: string;
  /** Where port 80 leads. */
  gate?: Endpoint | undefined;
  /** Where port 443 leads. */
  tlsGate?: Endpoint | undefined;
  proofOfWork: boolean;
  /** Of Onionbalance. */
  isBackend?: boolean;
}

export function serviceLines(service: GatedService): string[] {
  const { keys, gate, tlsGate, proofOfWork, isBackend } = service;
  // Introduction points drop paid and unpaid requests alike. At tor's default of 25 a second, they
  // would do so long before its queue, which takes 250, had begun to prefer those that paid.
  const [rate, burst] = proofOfWork ? [250, 2500] : [25, 200];
  return [
    `HiddenServiceDir ${quote(keys)}`,
    ...(gate ? [portLine(80, gate)] : []),
    ...(tlsGate ? [portLine(443, tlsGate)] : []),
    'HiddenServiceExportCircuitID haproxy',
    ...(isBackend ? [BACKEND_LINE] : []),
    ...(proofOfWork ? ['HiddenServicePoWDefensesEnabled 1'] : []),
    'HiddenServiceEnableIntroDoSDefense 1',
    `HiddenServiceEnableIntroDoSRatePerSec ${rate}`,
    `HiddenServiceEnableIntroDoSBurstPerSec ${burst}`,
    // As many as the gate takes from one circuit.
    'HiddenServiceMaxStreams 128',
    'HiddenServiceMaxStreamsCloseCircuit 1',
  ];
}

export function portLine(virtual: number, target: Endpoint): string {
  return `HiddenServicePort ${withEndpoint(`${virtual} `, target)}`;
}

export function controlLines(control: Endpoint, flags = ''): string[] {
  return [`ControlPort ${withEndpoint('', control, flags)}`, 'CookieAuthentication 1'];
}

/** Whether the tor on PATH was built with it. One that was not refuses to start if it is asked to. */
export async function hasProofOfWork(): Promise<boolean> {
  const tor = new Program('tor', ['--list-modules']);
  const outcome = await tor.ended;
  if (!tor.succeeded) throw outcome;
  return /^pow: yes$/m.test(tor.log);
}

/** Tor unquotes the whole value first, where a bare `#` would begin a comment, and then the path. */
function withEndpoint(before: string, at: Endpoint, after = ''): string {
  const isPlain = !('path' in at) || /^[\w/.-]+$/.test(at.path);
  if (isPlain) return before + formatEndpoint(at) + after;
  return quote(`${before}unix:${quote(at.path)}${after}`);
}
