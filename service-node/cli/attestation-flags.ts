/** The flags that relax the check of an enclave. Commander names their values as the SDK's options. */

import { type Command, InvalidArgumentError } from 'commander';
import {
  type AttestationOptions,
  isTcbStatus,
  type TcbStatus,
} from '../../sdk-ts/lookup/attestation-policy.js';
import { TCB_STATUSES } from '../../sdk-ts/wire/enclave.js';
import { hex32 } from '../common/values.js';

export const ATTESTATION_HELP = {
  allowTcb: 'accept enclaves on machines that are not UpToDate, such as SWHardeningNeeded',
  allowSimulated: 'for tests: accept a simulated enclave, which hides nothing',
  attestationRoot: "for tests: trust the root certificate with this digest, not Intel's",
};

/** Joined with commas, or repeated. */
export function tcbStatuses(text: string, earlier: TcbStatus[] = []): TcbStatus[] {
  const words = text.split(/[\s,]+/).filter((word) => word !== '');
  if (words.every(isTcbStatus)) return [...earlier, ...words];
  throw new InvalidArgumentError(`It must be among ${TCB_STATUSES.join(', ')}.`);
}

export function addAttestationFlags(command: Command): void {
  const { allowTcb, allowSimulated, attestationRoot } = ATTESTATION_HELP;
  command
    .option('--allow-tcb <statuses>', allowTcb, tcbStatuses)
    .option('--allow-simulated', allowSimulated)
    .option('--attestation-root <sha256>', attestationRoot, hex32);
}

export function attestationIn(flags: AttestationOptions): AttestationOptions {
  const { allowTcb, allowSimulated, attestationRoot } = flags;
  return { allowTcb, allowSimulated, attestationRoot };
}
