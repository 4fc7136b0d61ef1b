/** What a hidden directory leaves at its rendezvous, so that clients can call it. */

import { ed25519 } from '@noble/curves/ed25519.js';
import { malformed } from '../errors.js';
import { type Bytes, concat, readUint32, uint32, utf8 } from './bytes.js';
import { ADDRESS_BYTES } from './relay.js';

const LABEL = utf8('Postern notice v1\0');
const SIGNED_BYTES = 84 + ADDRESS_BYTES;
const NOTICE_BYTES = SIGNED_BYTES + 64;

export interface Notice {
  /** The Ed25519 key that names the directory. */
  key: Uint8Array;
  /** The id of the channel that may post it. */
  poster: Uint8Array;
  callee: Uint8Array;
  expires: number;
  address: Uint8Array;
}

/** `rendezvous` is that relay's link key, so that a notice is good nowhere else. */
export function signNotice(
  { poster, callee, expires, address }: Omit<Notice, 'key'>,
  rendezvous: Uint8Array,
  secretKey: Uint8Array,
): Bytes {
  const key = ed25519.getPublicKey(secretKey);
  const fields = concat([key, poster, callee, uint32(expires), address]);
  return concat([fields, ed25519.sign(concat([LABEL, rendezvous, fields]), secretKey)]);
}

/** Does not check the signature. */
export function readNotice(bytes: Uint8Array): Notice {
  if (bytes.length !== NOTICE_BYTES) throw malformed(`a notice has ${NOTICE_BYTES} bytes`);
  return {
    key: bytes.subarray(0, 32),
    poster: bytes.subarray(32, 48),
    callee: bytes.subarray(48, 80),
    expires: readUint32(bytes, 80),
    address: bytes.subarray(84, SIGNED_BYTES),
  };
}

/** Whether it is signed by the key that it starts with. */
export function isGenuine(bytes: Uint8Array, rendezvous: Uint8Array): boolean {
  const { key } = readNotice(bytes);
  const signed = concat([LABEL, rendezvous, bytes.subarray(0, SIGNED_BYTES)]);
  return ed25519.verify(bytes.subarray(SIGNED_BYTES), signed, key, { zip215: false });
}
