/** Why tor would refuse a host name, for programs that need no WebAssembly otherwise. */

import { sha3_256 } from '@noble/hashes/sha3.js';
import { base32 } from '@scure/base';
import { messageOf } from '../errors.js';
import { concat, equalPublic } from '../wire/bytes.js';
import { isOnion } from '../wire/names.js';
import { labelIn } from './label.js';

const KEY_BYTES = 32;
const VERSION = Uint8Array.of(3);

/** Undefined for a sound onion address, and for a name that is not meant to be one. */
export function faultInOnionHost(host: string): string | undefined {
  if (!isOnion(host) && !/[a-z2-7]{56}/i.test(host)) return undefined;
  let bytes: Uint8Array;
  try {
    bytes = base32.decode(labelIn(host).toUpperCase());
  } catch (error) {
    return messageOf(error);
  }
  if (!isOnion(host)) return 'the address does not end in .onion';
  const prefix = new TextEncoder().encode('.onion checksum');
  const checksum = sha3_256(concat([prefix, bytes.subarray(0, KEY_BYTES), VERSION])).subarray(0, 2);
  if (equalPublic(bytes.subarray(KEY_BYTES), concat([checksum, VERSION]))) return undefined;
  return 'the address has a typo: its checksum does not match';
}
