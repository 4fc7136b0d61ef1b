/** An onion service's keys, after Tor's specification. It shares no code with the core. */

import { createHash, randomBytes } from 'node:crypto';
import { ed25519 } from '@noble/curves/ed25519.js';
import { bytesToNumberLE, numberToBytesLE } from '@noble/curves/utils.js';
import { base32 } from '@scure/base';

export interface SampleIdentity {
  /** As `NAME.onion`. */
  address: string;
  /** The 64 bytes that follow the header in tor's `hs_ed25519_secret_key`. */
  expandedKey: Uint8Array;
}

export interface SigningKey {
  publicKey: Uint8Array;
  sign(message: Uint8Array): Uint8Array;
}

const { BASE, Fn: scalars } = ed25519.Point;
const VERSION = Uint8Array.of(3);

export function sampleIdentity(): SampleIdentity {
  const expandedKey = Buffer.concat([clamped(randomBytes(32)), randomBytes(32)]);
  const publicKey = BASE.multiply(scalarOf(expandedKey.subarray(0, 32))).toBytes();
  const checksum = sha3('.onion checksum', publicKey, VERSION).subarray(0, 2);
  const name = base32.encode(Buffer.concat([publicKey, checksum, VERSION])).toLowerCase();
  return { address: `${name}.onion`, expandedKey };
}

/** The blinded key for one period (rend-spec-v3, appendix A.2), and its subcredential. */
export function blind(
  { address, expandedKey }: SampleIdentity,
  period: number,
  minutes: number,
): SigningKey & { subcredential: Uint8Array } {
  const identityKey = base32.decode(address.slice(0, 56).toUpperCase()).subarray(0, 32);
  const factor = sha3(
    'Derive temporary signing key\0',
    identityKey,
    `(${BASE.x}, ${BASE.y})`,
    'key-blind',
    uint64(period),
    uint64(minutes),
  );
  const secret = scalars.mul(scalarOf(expandedKey.subarray(0, 32)), scalarOf(clamped(factor)));
  const publicKey = BASE.multiply(secret).toBytes();

  // No library signs with a bare scalar, which is all that a blinded key has.
  const sign = (message: Uint8Array): Uint8Array => {
    const nonce = scalarOf(randomBytes(64));
    const commitment = BASE.multiply(nonce).toBytes();
    const hash = createHash('sha512').update(commitment).update(publicKey).update(message).digest();
    const proof = scalars.add(nonce, scalars.mul(scalarOf(hash), secret));
    return Buffer.concat([commitment, numberToBytesLE(proof, 32)]);
  };
  const subcredential = sha3('subcredential', sha3('credential', identityKey), publicKey);
  return { publicKey, sign, subcredential };
}

export function sha3(...parts: (string | Uint8Array)[]): Buffer {
  return parts.reduce((hash, part) => hash.update(part), createHash('sha3-256')).digest();
}

export function uint64(value: number | bigint): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64BE(BigInt(value));
  return bytes;
}

function clamped(bytes: Buffer): Buffer {
  bytes.writeUInt8(bytes.readUInt8(0) & 248, 0);
  bytes.writeUInt8((bytes.readUInt8(31) & 63) | 64, 31);
  return bytes;
}

function scalarOf(bytes: Uint8Array): bigint {
  return scalars.create(bytesToNumberLE(bytes));
}
