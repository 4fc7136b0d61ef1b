/** The ways to relax the check of an enclave. Only the user can grant them, and never in an address. */

import { invalid } from '../errors.js';
import { TCB_STATUSES } from '../wire/enclave.js';

export type TcbStatus = (typeof TCB_STATUSES)[number];

/** Each holds for every enclave that is asked, alone or in a ring. */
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

/** For each part that an address may not have: the flag and the option to use. */
const INSTEAD = {
  allow: ['--allow-simulated', 'allowSimulated'],
  root: ['--attestation-root', 'attestationRoot'],
  tcb: ['--allow-tcb', 'allowTcb'],
};

export function attestationPolicyOf(options: AttestationOptions): AttestationPolicy {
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
export function refusePolicyInUrl(parameters: URLSearchParams): void {
  for (const [part, [flag, option]] of Object.entries(INSTEAD)) {
    if (!parameters.has(part)) continue;
    const advice = `if you mean that, use the flag ${flag} or the option ${option}`;
    throw invalid(`an address may not have ${part}=, which weakens attestation: ${advice}`);
  }
}
