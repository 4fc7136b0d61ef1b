/** The checks on an upload that need nothing but the upload and the time. */

import { hex } from '@scure/base';
import { messageOf } from '../../sdk-ts/errors.js';
import { type Onion, withFreed } from '../../sdk-ts/onion/module.js';
import { equalPublic, fromUtf8 } from '../../sdk-ts/wire/bytes.js';
import { BINARY, MAX_PACKED_BYTES } from '../../sdk-ts/wire/directory.js';
import { sha256 } from '../common/hash.js';
import type { DescriptorFacts } from './entry.js';
import { DirectoryRefusal } from './refusal.js';

interface Upload {
  /** The blinded key, in hexadecimal. */
  key: string;
  /** As they are stored and served. */
  bytes: Uint8Array;
  expires: number;
}

export type DescriptorUpload = Upload & DescriptorFacts;

export interface CommitmentsUpload extends Upload {
  continues(earlier: Uint8Array): boolean;
}

/** Tor's own certificates last 54 hours. This bounds how long one upload is remembered. */
export const MAX_AHEAD_SECONDS = 7 * 86_400;

export function checkDescriptor(onion: Onion, body: Uint8Array, now: number): DescriptorUpload {
  const parsed = parse(() => onion.Descriptor.fromText(fromUtf8(body), now));
  return withFreed(parsed, (descriptor) => {
    const bytes = descriptor.packed();
    if (bytes.length > MAX_PACKED_BYTES) {
      const message = `the descriptor packs into more than the ${MAX_PACKED_BYTES} bytes that a record holds`;
      throw new DirectoryRefusal('too-large', message);
    }
    return {
      ...keyAndExpiry(descriptor, "the descriptor's certificate", now),
      bytes,
      digest: sha256(bytes).toString('base64'),
      revision: descriptor.revision(),
      lifetimeMinutes: descriptor.lifetimeMinutes(),
    };
  });
}

export function checkCommitments(onion: Onion, bytes: Uint8Array, now: number): CommitmentsUpload {
  const parsed = parse(() => new onion.Commitments(bytes, now));
  return {
    ...withFreed(parsed, (list) => keyAndExpiry(list, 'the list of key commitments', now)),
    bytes,
    // Expiry has been judged already, so both are read as at time 0.
    continues: (earlier) =>
      withFreed(new onion.Commitments(bytes, 0), (list) =>
        withFreed(new onion.Commitments(earlier, 0), (held) => list.continues(held)),
      ),
  };
}

export function checkContinues(upload: CommitmentsUpload, held: Uint8Array): void {
  if (held.length === 0 || equalPublic(held, upload.bytes) || upload.continues(held)) return;
  const message = 'the key commitments do not continue those that were published before';
  throw new DirectoryRefusal('not-continued', message, { type: BINARY, body: held });
}

function parse<Parsed>(read: () => Parsed): Parsed {
  try {
    return read();
  } catch (error) {
    const { name } = error as Error;
    if (name !== 'Expired' && name !== 'Invalid') throw error;
    throw new DirectoryRefusal(name === 'Expired' ? 'expired' : 'invalid', messageOf(error));
  }
}

function keyAndExpiry(
  signed: { blindedKey(): Uint8Array; expires(): number },
  what: string,
  now: number,
): Omit<Upload, 'bytes'> {
  const expires = signed.expires();
  if (expires > now + MAX_AHEAD_SECONDS) {
    throw new DirectoryRefusal('too-far-ahead', `${what} expires more than 7 days from now`);
  }
  return { key: hex.encode(signed.blindedKey()), expires };
}
