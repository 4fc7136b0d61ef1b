/** An encrypted channel to an enclave. Nothing is encrypted to a key before its quote is checked. */

import { hex } from '@scure/base';
import { asciiExcerpt } from '../../common/text.js';
import { malformed, messageOf, PosternError } from '../../errors.js';
import { type Bytes, fromUtf8, randomBytes } from '../../wire/bytes.js';
import { ENCLAVE_ROUTES, MAX_ATTESTATION_BYTES, parseAttestation } from '../../wire/enclave.js';
import { type DirectoryClient, NO_REUSE } from '../directory-client.js';
import { loadAttest, type VerifyOptions, verifyAttestation } from './verify.js';

export interface EnclaveAccess extends VerifyOptions {
  client: DirectoryClient;
  clock(): number;
}

export interface Channel {
  /** `send` carries the encrypted request, and resolves to the encrypted reply. */
  exchange(
    purpose: 'lookup' | 'upload' | 'share',
    message: Uint8Array,
    send: (request: Bytes) => Promise<Uint8Array>,
  ): Promise<Uint8Array>;
}

export async function openChannel(access: EnclaveAccess, signal?: AbortSignal): Promise<Channel> {
  const { client, clock } = access;
  const attest = await loadAttest();
  const options = { signal, headers: NO_REUSE, maxBytes: MAX_ATTESTATION_BYTES };
  const body = await client.read(ENCLAVE_ROUTES.attestation, undefined, options);
  const attestation = parseAttestation(fromUtf8(body));
  try {
    verifyAttestation(attest, attestation, access, clock());
  } catch (cause) {
    // A library's error may quote what the server sent.
    const reason = asciiExcerpt(messageOf(cause));
    const message = `the enclave at ${client.origin.host} cannot be trusted: ${reason}`;
    throw new PosternError('attestation-failed', message, { cause });
  }

  const [key, epoch] = [hex.decode(attestation.key), attestation.epoch];
  return {
    async exchange(purpose, message, send) {
      const envelope = new attest.Envelope(key, epoch, purpose, message, randomBytes(32));
      try {
        const reply = envelope.open(await send(envelope.request() as Bytes));
        if (reply) return reply;
        throw malformed(`the reply from ${client.origin.host} is not its enclave's`);
      } finally {
        envelope.free();
      }
    },
  };
}
