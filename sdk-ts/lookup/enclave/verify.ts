/** Whether a key belongs to the right program in a real enclave. It contacts nobody. */

import { sha256 } from '@noble/hashes/sha2.js';
import { base64, hex } from '@scure/base';
import * as bindings from '../../../wasm-core/pkg/attest/attest.js';
import { lazyModule } from '../../common/webassembly.js';
import type { AttestationPolicy } from '../../net/directory-url.js';
import { withFreed } from '../../onion/module.js';
import { equalPublic, fromBase64url } from '../../wire/bytes.js';
import { type Attestation, type EnclaveRequirements, epochAt } from '../../wire/enclave.js';

export interface VerifyOptions {
  required: EnclaveRequirements;
  attestationPolicy: AttestationPolicy;
}

type Attest = typeof bindings;

interface Claims {
  measurement: Uint8Array;
  reportData: Uint8Array;
}

const PEM_BODY = /(?<=-----BEGIN CERTIFICATE-----)[^-]+/g;

/** The largest module, and only a lookup at an enclave needs it. */
export const loadAttest = lazyModule(
  bindings,
  new URL('../../../wasm-core/pkg/attest/attest_bg.wasm', import.meta.url),
);

/** Throws unless every check passes. */
export function verifyAttestation(
  attest: Attest,
  attestation: Attestation,
  policy: VerifyOptions,
  now: number,
): void {
  const { attester, key, epoch } = attestation;
  const claims =
    attester === 'dcap'
      ? genuineClaims(attest, attestation, policy, now)
      : simulatedClaims(attestation, policy);
  const measurement = hex.encode(claims.measurement);
  if (measurement !== policy.required.measurement) {
    throw new Error(`it runs another program, whose measurement is ${measurement}`);
  }
  if (Math.abs(epoch - epochAt(now)) > 1) {
    throw new Error("its key is not for this hour, or this computer's clock is wrong");
  }
  if (!equalPublic(claims.reportData, attest.binding(hex.decode(key), epoch))) {
    throw new Error('its quote does not vouch for its key');
  }
}

function genuineClaims(
  attest: Attest,
  { quote, collateral = {} }: Attestation,
  { required, attestationPolicy: { root, tcb = [] } }: VerifyOptions,
  now: number,
): Claims {
  const anchor = root === undefined ? undefined : rootIn(collateral.tcb_info_issuer_chain, root);
  const bytes = fromBase64url(quote, 'its quote');
  const report = attest.verifyQuote(bytes, JSON.stringify(collateral), anchor, now);
  return withFreed(report, ({ measurement, reportData, status }) => {
    if (['UpToDate', ...required.tcb, ...tcb].includes(status)) return { measurement, reportData };
    throw new Error(
      `its machine's status is ${status}, which only --allow-tcb or allowTcb accepts`,
    );
  });
}

/** The measurement and the report data, signed by nobody. */
function simulatedClaims({ quote }: Attestation, { attestationPolicy }: VerifyOptions): Claims {
  if (!attestationPolicy.allowsSimulated) {
    throw new Error(
      'it is simulated, which hides nothing; only --allow-simulated or allowSimulated accepts that',
    );
  }
  const bytes = fromBase64url(quote, 'its quote');
  return { measurement: bytes.subarray(0, 32), reportData: bytes.subarray(32) };
}

function rootIn(chain: unknown, digest: string): Uint8Array {
  const bodies = typeof chain === 'string' ? (chain.match(PEM_BODY) ?? []) : [];
  const certificates = bodies.map((body) => base64.decode(body.replace(/\s/g, '')));
  const root = certificates.find((der) => hex.encode(sha256(der)) === digest);
  if (root === undefined) throw new Error('its certificates do not lead to the given root');
  return root;
}
