/** Puts a period's token keys in one directory. The directory's own list is the only state. */

import type { Uploader } from '../../../sdk-ts/lookup/directory-client.js';
import { publishCommitments } from '../../../sdk-ts/lookup/publish.js';
import { type Onion, withFreed } from '../../../sdk-ts/onion/module.js';
import { type Bytes, concat, equalPublic, split } from '../../../sdk-ts/wire/bytes.js';
import {
  ENTRY_BYTES,
  encodeCommittedKey,
  MAX_COMMITTED_KEYS,
  replaces,
} from '../../../sdk-ts/wire/committed-keys.js';
import type { ListedKey } from '../../../sdk-ts/wire/issuer-directory.js';
import type { Service } from '../../../wasm-core/pkg/onion/onion.js';

interface Commitment {
  service: Service;
  signer: Uint8Array;
  /** Oldest first. */
  keys: readonly ListedKey[];
  now: number;
}

/** A replica may append between our reading and our writing. */
const ATTEMPTS = 3;

export async function commit(
  onion: Onion,
  uploader: Uploader,
  { service, signer, keys, now }: Commitment,
): Promise<void> {
  const wanted = keys.map(encodeCommittedKey);
  let held: Uint8Array[] = [];
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const entries = withMissingEntries(held, wanted);
    if (entries.length > MAX_COMMITTED_KEYS) throw usedUp(held.length, entries.length);
    const list = onion.Commitments.sign(service, signer, concat(entries)) as Bytes;
    const other = await publishCommitments(uploader, list);
    if (other === undefined) return;
    // Only what this service has signed is signed again, so a directory cannot slip a key in.
    const opened = withFreed(new onion.Commitments(other, now), (it) => it.open(service));
    held = split(opened, ENTRY_BYTES);
  }
  throw new Error('it refuses every continuation of the list that it holds');
}

/**
 * Of keys that start together, clients take the later entry. So a key that was replaced and is
 * back in use, as after a secret is restored, has to be listed again.
 */
function withMissingEntries(held: Uint8Array[], wanted: Uint8Array[]): Uint8Array[] {
  const entries = [...held];
  wanted.forEach((entry, at) => {
    const isRetired = wanted.slice(at + 1).some((later) => replaces(later, entry));
    const rivals = entries.filter((other) => replaces(other, entry));
    const inForce = isRetired ? rivals : rivals.slice(-1);
    if (!inForce.some((other) => equalPublic(other, entry))) entries.push(entry);
  });
  return entries;
}

function usedUp(held: number, needed: number): Error {
  const limit = `the ${MAX_COMMITTED_KEYS} entries of this time period`;
  return new Error(
    held === 0
      ? `${needed} keys do not fit in ${limit}: raise --key-hours`
      : `${limit} are used up (${held} held, ${needed - held} more needed), so visitors who check keys will refuse the new ones until it ends`,
  );
}
