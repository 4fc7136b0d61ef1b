/**
 * How a directory is named. What follows `#` is never sent, and says what kind it is and whom to trust:
 *
 *     http://NAME.onion
 *     http://NAME.onion/#ring=KEY&or=OTHER.onion
 *     http://NAME.onion/#enclave=MEASUREMENT
 *     http://RENDEZVOUS.onion/#hidden=KEY
 */

import { invalid } from '../errors.js';
import { bareOrigin, hexadecimal, onlyThese, withOthers } from '../net/address.js';
import type { EnclaveRequirements } from '../wire/enclave.js';
import {
  type AttestationOptions,
  type AttestationPolicy,
  attestationPolicyOf,
  refusePolicyInUrl,
} from './attestation-policy.js';

export type { AttestationPolicy };

export type Directory = LatticeDirectory | RingDirectory | EnclaveDirectory;

interface Named {
  url: URL;
  origin: URL;
}

export interface LatticeDirectory extends Named {
  kind: 'lattice';
  /** The Ed25519 key of a hidden directory, in hexadecimal. `origin` is then its rendezvous. */
  hidden?: string;
}

export interface RingDirectory extends Named {
  kind: 'ring';
  /** The Ed25519 key that signs the list of members, in hexadecimal. */
  signer: string;
  /** Where to get that list: `origin` and the others. */
  sources: URL[];
  attestationPolicy: AttestationPolicy;
}

export interface EnclaveDirectory extends Named {
  kind: 'enclave';
  required: EnclaveRequirements;
  attestationPolicy: AttestationPolicy;
}

const PARAMETERS = { ring: ['ring', 'or'], enclave: ['enclave'] };

export function parseDirectory(
  directory: string | URL,
  options: AttestationOptions = {},
): Directory {
  const attestationPolicy = attestationPolicyOf(options);
  const [, place = '', fragment] = /^([^#]*)(?:#(.*))?$/s.exec(String(directory).trim()) ?? [];
  const origin = directoryOrigin(place);
  if (fragment === undefined) return { kind: 'lattice', url: origin, origin };

  const url = new URL(`#${fragment}`, origin);
  const parameters = new URLSearchParams(url.hash.slice(1));
  refusePolicyInUrl(parameters);
  if (parameters.has('hidden')) {
    onlyThese(parameters, ['hidden']);
    return { kind: 'lattice', url, origin, hidden: hexadecimal(parameters, 'hidden') };
  }
  const kind = parameters.has('ring') ? 'ring' : 'enclave';
  if (!parameters.has(kind)) {
    throw invalid('after # comes ring=KEY or enclave=MEASUREMENT or hidden=KEY');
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
  return (
    directory.attestationPolicy.allowsSimulated || directory.attestationPolicy.root !== undefined
  );
}

export function hiddenKeyOf(directory: Directory): string | undefined {
  return directory.kind === 'lattice' ? directory.hidden : undefined;
}

export function directoryOrigin(directory: string | URL): URL {
  return bareOrigin(directory, 'a directory');
}
