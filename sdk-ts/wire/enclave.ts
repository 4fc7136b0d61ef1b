/** The routes and formats of a directory in an enclave. */

import * as v from 'valibot';
import { MAX_COMMITMENTS_BYTES, MAX_PACKED_BYTES } from './directory.js';
import { hex32, parseJson } from './json.js';

export const ENCLAVE_ROUTES = {
  attestation: '/enclave/1/attestation',
  lookup: '/enclave/1/lookup',
  upload: '/enclave/1/upload',
} as const;

/** The statuses that a user may accept beside `UpToDate`, which is always good enough. */
export const TCB_STATUSES = [
  'UpToDate',
  'SWHardeningNeeded',
  'ConfigurationNeeded',
  'ConfigurationAndSWHardeningNeeded',
  'OutOfDate',
  'OutOfDateConfigurationNeeded',
] as const;

/** By the first byte of the reply to an upload, which is 0 if it was stored. */
export const VERDICTS = [
  'stored',
  'invalid',
  'expired',
  'too-far-ahead',
  'too-large',
  'old-revision',
  'not-continued',
] as const;

/** Two lengths and the largest of both parts, so that all records look alike. */
export const ROW_BYTES = 4 + MAX_PACKED_BYTES + MAX_COMMITMENTS_BYTES;
/** Its kind, its length and room for the largest descriptor. */
export const UPLOAD_BYTES = 3 + MAX_PACKED_BYTES;
/** What encryption adds to a request: the epoch, an encapsulated key and a tag. */
export const ENVELOPE_BYTES = 52;
export const MAX_ATTESTATION_BYTES = 256 * 1024;

/** What must run in the enclave, and on how well patched a machine. */
export const enclaveRequirements = v.object({
  measurement: hex32,
  tcb: v.array(v.picklist(TCB_STATUSES)),
});
export type EnclaveRequirements = v.InferOutput<typeof enclaveRequirements>;

const attestation = v.object({
  attester: v.picklist(['dcap', 'simulated']),
  epoch: v.pipe(v.number(), v.integer()),
  key: hex32,
  /** In base64url. */
  quote: v.string(),
  /** Intel's signed certificates, revocation lists and TCB data, as `dcap-qvl` writes them. */
  collateral: v.optional(v.record(v.string(), v.unknown())),
});
export type Attestation = v.InferOutput<typeof attestation>;

export function parseAttestation(text: string): Attestation {
  return parseJson(attestation, text, 'the attestation');
}

/** The enclave has a new key in each hour. */
export function epochAt(now: number): number {
  return Math.floor(now / 3600);
}
