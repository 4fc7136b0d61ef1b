/**
 * Valid v3 descriptors for services that do not exist. Their introduction points are made up, at
 * addresses that are reserved for documentation. It shares no code with the core, and so checks it.
 */

import { createCipheriv, createHash, generateKeyPairSync, randomBytes, sign } from 'node:crypto';
import { systemClock } from '../common/clock.js';
import {
  blind,
  type SampleIdentity,
  type SigningKey,
  sampleIdentity,
  sha3,
  uint64,
} from './sample-identity.js';

export { type SampleIdentity, sampleIdentity };

/** The numbers of introduction points that give about 14, 27 and 41 KB of text. */
export const SAMPLE_SIZES = { small: 3, medium: 10, large: 20 } as const;

interface SampleOptions {
  /** Default: a fresh one. An earlier descriptor will do, to make another of the same service. */
  identity?: SampleIdentity;
  /** Unix seconds. Default: the system's clock. */
  now?: number;
  /** Default: 1440. */
  periodMinutes?: number;
  /** Default: the one in force at `now`. */
  period?: number;
  /** Default: 1. */
  revision?: number | bigint;
  /** Default: 180, as in tor. */
  lifetimeMinutes?: number;
  /** When the certificates expire, rounded up to an hour. Default: 54 hours on, as in tor. */
  expires?: number;
  /** Up to 20. Default: 3. */
  introductionPoints?: number;
  /** Adds `pow-params`. */
  suggestedEffort?: number | undefined;
}

interface SampleDescriptor extends SampleIdentity {
  text: string;
  period: number;
  blindedKey: Uint8Array;
}

const HOUR = 3600;
const PADDING_UNIT = 10_000;
const DECOY_CLIENTS = 16;
const PURPOSE = { signing: 0x08, introductionAuth: 0x09, introductionEncryption: 0x0b };

export function sampleDescriptor(options: SampleOptions = {}): SampleDescriptor {
  const {
    identity = sampleIdentity(),
    now = systemClock(),
    periodMinutes = 1440,
    period = Math.floor((now / 60 - Math.floor(periodMinutes / 2)) / periodMinutes),
    revision = 1,
    lifetimeMinutes = 180,
    expires = now + 54 * HOUR,
    introductionPoints = SAMPLE_SIZES.small,
    suggestedEffort,
  } = options;
  const blinded = blind(identity, period, periodMinutes);
  const signing = freshKey();
  const secret = Buffer.concat([blinded.publicKey, blinded.subcredential, uint64(revision)]);

  const inner = lines(
    'create2-formats 2',
    'flow-control 1-2 31',
    ...(suggestedEffort === undefined ? [] : [powParams(suggestedEffort, now + 2 * HOUR)]),
    ...Array.from({ length: introductionPoints }, (_, at) => introduction(at, signing, expires)),
  );
  const outer = outerLayer(encrypt(Buffer.from(inner), secret, 'hsdir-encrypted-data'));
  const signed = lines(
    'hs-descriptor 3',
    `descriptor-lifetime ${lifetimeMinutes}`,
    'descriptor-signing-key-cert',
    certificate(PURPOSE.signing, signing.publicKey, blinded, expires),
    `revision-counter ${revision}`,
    'superencrypted',
    block('MESSAGE', encrypt(outer, secret, 'hsdir-superencrypted-data')),
  );
  const signature = signing.sign(Buffer.from(`Tor onion service descriptor sig v3${signed}`));
  const { address, expandedKey } = identity;
  const text = `${signed}signature ${unpadded(signature)}\n`;
  return { address, expandedKey, text, period, blindedKey: blinded.publicKey };
}

function powParams(effort: number, expires: number): string {
  const time = new Date(expires * 1000).toISOString().slice(0, 19);
  return `pow-params v1 ${base64(randomBytes(32))} ${effort} ${time}`;
}

function introduction(index: number, signing: SigningKey, expires: number): string {
  const links = Buffer.concat([
    Uint8Array.of(3),
    Uint8Array.of(0, 6, 192, 0, 2, index + 1, 9001 >> 8, 9001 & 255),
    Uint8Array.of(2, 20, ...randomBytes(20)),
    Uint8Array.of(3, 32, ...randomBytes(32)),
  ]);
  return [
    `introduction-point ${base64(links)}`,
    `onion-key ntor ${base64(randomBytes(32))}`,
    'auth-key',
    certificate(PURPOSE.introductionAuth, randomBytes(32), signing, expires),
    `enc-key ntor ${base64(randomBytes(32))}`,
    'enc-key-cert',
    certificate(PURPOSE.introductionEncryption, randomBytes(32), signing, expires),
  ].join('\n');
}

function outerLayer(inner: Uint8Array): Buffer {
  const decoy = (): string =>
    `auth-client ${[8, 16, 16].map((length) => unpadded(randomBytes(length))).join(' ')}`;
  const text = lines(
    'desc-auth-type x25519',
    `desc-auth-ephemeral-key ${base64(randomBytes(32))}`,
    ...Array.from({ length: DECOY_CLIENTS }, decoy),
    'encrypted',
    block('MESSAGE', inner),
  );
  const padded = Buffer.alloc(Math.ceil(text.length / PADDING_UNIT) * PADDING_UNIT);
  padded.write(text);
  return padded;
}

function encrypt(plain: Uint8Array, secret: Uint8Array, label: string): Buffer {
  const salt = randomBytes(16);
  const shake = createHash('shake256', { outputLength: 80 });
  const keys = shake.update(secret).update(salt).update(label).digest();
  const [key, iv, macKey] = [keys.subarray(0, 32), keys.subarray(32, 48), keys.subarray(48)];
  const ciphertext = createCipheriv('aes-256-ctr', key, iv).update(plain);
  const mac = sha3(uint64(macKey.length), macKey, uint64(salt.length), salt, ciphertext);
  return Buffer.concat([salt, ciphertext, mac]);
}

function certificate(
  purpose: number,
  subject: Uint8Array,
  signer: SigningKey,
  expires: number,
): string {
  const body = Buffer.concat([
    Uint8Array.of(1, purpose),
    uint64(Math.ceil(expires / HOUR)).subarray(4),
    Uint8Array.of(1, ...subject),
    // One extension of 32 bytes, "signed with key".
    Uint8Array.of(1, 0, 32, 4, 0, ...signer.publicKey),
  ]);
  return block('ED25519 CERT', Buffer.concat([body, signer.sign(body)]));
}

function freshKey(): SigningKey {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  return {
    publicKey: publicKey.export({ format: 'der', type: 'spki' }).subarray(-32),
    sign: (message) => sign(null, message, privateKey),
  };
}

function block(label: string, bytes: Uint8Array): string {
  const rows = base64(bytes).match(/.{1,64}/g) ?? [];
  return [`-----BEGIN ${label}-----`, ...rows, `-----END ${label}-----`].join('\n');
}

function lines(...texts: string[]): string {
  return `${texts.join('\n')}\n`;
}

function base64(bytes: Uint8Array): string {
  return Buffer.from(bytes).toString('base64');
}

function unpadded(bytes: Uint8Array): string {
  return base64(bytes).replace(/=+$/, '');
}
