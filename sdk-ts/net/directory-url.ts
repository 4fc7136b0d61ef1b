/**
 * How a directory is named. What follows `#` is never sent, and says what kind it is and whom to trust:
 *
 *     http://NAME.onion
 *     http://NAME.onion/#rows=6144
 *     http://NAME.onion/#ring=KEY&or=OTHER.onion
 *     http://NAME.onion/#enclave=MEASUREMENT
 *     http://RENDEZVOUS.onion/#hidden=KEY
 */

import { unwrapped } from '../common/pasted.js';
import { invalid } from '../errors.js';
import { TABLE_ROWS } from '../wire/directory.js';
import { type EnclaveRequirements, TCB_STATUSES } from '../wire/enclave.js';
import { bareOrigin, hexadecimal, onlyThese, withOthers } from './address.js';

export type Directory = LatticeDirectory | RingDirectory | EnclaveDirectory;

interface Named {
  url: URL;
  origin: URL;
}

interface LatticeDirectory extends Named {
  kind: 'lattice';
  /** The Ed25519 key of a hidden directory, in hexadecimal. `origin` is then its rendezvous. */
  hidden?: string;
  /** The size of its table, where that is not the usual one. A wrong size costs a round trip. */
  rows?: number;
}

export interface RingDirectory extends Named {
  kind: 'ring';
  /** The Ed25519 key that signs the list of members, in hexadecimal. */
  signer: string;
  /** Where to get that list: `origin` and the others. */
  sources: URL[];
  attestationPolicy: AttestationPolicy;
}

interface EnclaveDirectory extends Named {
  kind: 'enclave';
  required: EnclaveRequirements;
  attestationPolicy: AttestationPolicy;
}

export type TcbStatus = (typeof TCB_STATUSES)[number];

/**
 * The ways to relax the check of every enclave that is asked, alone or in a ring. Only the user can
 * grant them, and never in an address.
 */
export interface AttestationOptions {
  /** Accepts machines with these statuses, as well as those that are `UpToDate`. */
  allowTcb?: readonly TcbStatus[] | undefined;
  /** For tests: accepts a simulated enclave, which hides nothing. */
  allowSimulated?: boolean | undefined;
  /** For tests: the SHA-256 of a root certificate to trust in place of Intel's, in hexadecimal. */
  attestationRoot?: string | undefined;
}

/** `AttestationOptions` that have been checked. */
export interface AttestationPolicy {
  tcb?: readonly TcbStatus[];
  allowsSimulated: boolean;
  root: string | undefined;
}

const PARAMETERS = { ring: ['ring', 'or'], enclave: ['enclave'] };
/** For each part that an address may not have: the flag and the option to use. */
const INSTEAD = {
  allow: ['--allow-simulated', 'allowSimulated'],
  root: ['--attestation-root', 'attestationRoot'],
  tcb: ['--allow-tcb', 'allowTcb'],
};

export function parseDirectory(typed: string | URL, options: AttestationOptions = {}): Directory {
  const attestationPolicy = attestationPolicyOf(options);
  const [, place = '', fragment] = /^([^#]*)(?:#(.*))?$/s.exec(unwrapped(String(typed))) ?? [];
  const origin = directoryOrigin(place);
  if (fragment === undefined) return { kind: 'lattice', url: origin, origin };

  const url = new URL(`#${fragment}`, origin);
  const parameters = new URLSearchParams(url.hash.slice(1));
  refusePolicyInUrl(parameters);
  if (parameters.has('hidden') || parameters.has('rows')) {
    onlyThese(parameters, ['hidden', 'rows']);
    return {
      ...{ kind: 'lattice', url, origin },
      ...(parameters.has('hidden') && { hidden: hexadecimal(parameters, 'hidden') }),
      ...(parameters.has('rows') && { rows: rowsIn(parameters) }),
    };
  }
  const kind = parameters.has('ring') ? 'ring' : 'enclave';
  if (!parameters.has(kind)) {
    throw invalid('after # comes ring=KEY or enclave=MEASUREMENT or hidden=KEY or rows=NUMBER');
  }
  onlyThese(parameters, PARAMETERS[kind]);
  const pinned = hexadecimal(parameters, kind);
  if (kind === 'enclave') {
    const required = { measurement: pinned, tcb: [] };
    return { kind, url, origin, required, attestationPolicy };
  }
  const sources = withOthers(origin, parameters, 'a directory');
  return { kind, url, origin, signer: pinned, sources, attestationPolicy };
}

export function isForTests(directory: Directory): boolean {
  if (directory.kind === 'lattice') return false;
  const { allowsSimulated, root } = directory.attestationPolicy;
  return allowsSimulated || root !== undefined;
}

export function hiddenKeyOf(directory: Directory): string | undefined {
  return directory.kind === 'lattice' ? directory.hidden : undefined;
}

export function directoryOrigin(directory: string | URL): URL {
  return bareOrigin(directory, 'a directory');
}

function rowsIn(parameters: URLSearchParams): number {
  const rows = TABLE_ROWS.find((it) => `${it}` === parameters.getAll('rows').join());
  if (rows === undefined) {
    throw invalid(`rows must be given once, as one of ${TABLE_ROWS.join(', ')}`);
  }
  return rows;
}

function attestationPolicyOf(options: AttestationOptions): AttestationPolicy {
  const { allowTcb = [], allowSimulated = false, attestationRoot: root } = options;
  if (!Array.isArray(allowTcb) || !allowTcb.every(isTcbStatus)) {
    throw invalid(`allowTcb may list ${TCB_STATUSES.join(', ')}`);
  }
  if (typeof allowSimulated !== 'boolean') throw invalid('allowSimulated must be true or false');
  if (root !== undefined && !(typeof root === 'string' && /^[0-9a-f]{64}$/i.test(root))) {
    throw invalid('attestationRoot must be 64 hexadecimal digits');
  }
  return { tcb: allowTcb, allowsSimulated: allowSimulated, root: root?.toLowerCase() };
}

export function isTcbStatus(word: unknown): word is TcbStatus {
  return TCB_STATUSES.some((status) => status === word);
}

/** An address is pasted from whoever runs the directory, who must not decide how it is checked. */
function refusePolicyInUrl(parameters: URLSearchParams): void {
  for (const [part, [flag, option]] of Object.entries(INSTEAD)) {
    if (!parameters.has(part)) continue;
    const advice = `if you mean that, use the flag ${flag} or the option ${option}`;
    throw invalid(`an address may not have ${part}=, which weakens attestation: ${advice}`);
  }
}
