/** The gate's half of the protocol. It shares no framing with the SDK, so each checks the other. */

import { createHash, randomBytes } from 'node:crypto';
import { ristretto255_oprf } from '@noble/curves/ed25519.js';
import { blake2b } from '@noble/hashes/blake2.js';
import { verify } from 'postern/equix';

const { voprf } = ristretto255_oprf;

export const DAY = 86_400;
export const now = () => Math.floor(Date.now() / 1000);
export const base64url = (bytes) =>
  Buffer.from(bytes).toString('base64').replaceAll('+', '-').replaceAll('/', '_');

const sha256 = (bytes) => createHash('sha256').update(bytes).digest();

function bigEndian(value, size) {
  const bytes = Buffer.alloc(size);
  bytes.writeUIntBE(value, 0, size);
  return bytes;
}

function prefixed(size, value) {
  return Buffer.concat([bigEndian(Buffer.byteLength(value), size), Buffer.from(value)]);
}

function chunks(bytes, size) {
  const starts = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) => at * size);
  return starts.map((start) => bytes.subarray(start, start + size));
}

const batchLength = (length) =>
  length < 64 ? bigEndian(length, 1) : bigEndian(0x4000 + length, 2);

/** A work key that came into force an hour ago, unless `fields` say otherwise. */
export function makeKey(fields = {}) {
  const pair = voprf.deriveKeyPair(randomBytes(32), Buffer.from('PrivacyPass'));
  const times = { notBefore: now() - 3600, notAfter: now() + DAY };
  return { ...pair, id: sha256(pair.publicKey), keyClass: 'work', ...times, ...fields };
}

export function challengeFor({ type = 5, issuer, context = '', originInfo = '' }) {
  const fields = [prefixed(2, issuer), prefixed(1, context), prefixed(2, originInfo)];
  return Buffer.concat([bigEndian(type, 2), ...fields]);
}

export function challengeHeader(challenge, keys) {
  const offer = ({ publicKey }) =>
    `PrivateToken challenge="${base64url(challenge)}", token-key="${base64url(publicKey)}"`;
  return keys.map(offer).join(', ');
}

export function directoryOf(keys, requestUri) {
  const entry = (key) => ({
    'token-type': 5,
    'token-key': base64url(key.publicKey),
    class: key.keyClass,
    'not-before': key.notBefore,
    'not-after': key.notAfter,
  });
  return { 'issuer-request-uri': requestUri, 'token-keys': keys.map(entry) };
}

/** Undefined unless `body` is an amortized request of type 0x0005. */
export function readBatch(body) {
  const elements = body.subarray(body[3] < 64 ? 4 : 5);
  const head = Buffer.concat([Buffer.of(0, 5, body[2]), batchLength(elements.length)]);
  const framed = Buffer.concat([head, elements]).equals(body);
  if (!framed || elements.length === 0 || elements.length % 32 !== 0) return undefined;
  return { keyByte: body[2], elements: chunks(elements, 32) };
}

export function answerBatch({ secretKey, publicKey }, elements) {
  const { evaluated, proof } = voprf.blindEvaluateBatch(secretKey, publicKey, elements);
  return Buffer.concat([batchLength(32 * evaluated.length), ...evaluated, proof]);
}

/** The one of `keys` under which `token` is genuine for `site`, if any. */
export function keyOfToken(token, site, keys) {
  const bytes = Buffer.from(token, 'base64url');
  const key = keys.find(({ id }) => id.equals(bytes.subarray(66, 98)));
  const genuine =
    key !== undefined &&
    bytes.readUInt16BE(0) === 5 &&
    bytes.subarray(34, 66).equals(sha256(challengeFor({ issuer: site }))) &&
    bytes.subarray(98).equals(voprf.evaluate(key.secretKey, bytes.subarray(0, 98)));
  return genuine ? key : undefined;
}

/** Tor's v1 effort rule. */
export async function isProof(prefix, effort, proof) {
  const [nonce, solution] = [proof.subarray(0, 16), proof.subarray(16)];
  const challenge = Buffer.concat([prefix, nonce, bigEndian(effort, 4)]);
  const draw = Buffer.from(blake2b(Buffer.concat([challenge, solution]), { dkLen: 4 }));
  if (BigInt(draw.readUInt32BE(0)) * BigInt(effort) > 0xffff_ffffn) return false;
  return (await verify(challenge, solution)) === 'ok';
}

/** Whether `proofs` are exactly the work that the request `body` owes for `count` tokens. */
export async function paysFor({ body, count, seed, price, proofs }) {
  const owed = Math.min(16, price * count);
  const list = chunks(proofs, 32);
  const distinct = new Set(list.map((proof) => proof.toString('hex')));
  if (proofs.length !== 32 * owed || distinct.size !== owed) return false;
  const prefix = Buffer.concat([Buffer.from('Postern work v1\0'), sha256(body), seed]);
  const effort = Math.ceil((price * count) / owed);
  return (await Promise.all(list.map((proof) => isProof(prefix, effort, proof)))).every(Boolean);
}
