// A relay's hop, written from docs/research/reference/relay-protocol.md alone. It shares no code with
// the real one, so where the two agree, the page says enough. Numbered comments are the page's steps.
import { chacha20 } from '@noble/ciphers/chacha.js';
import { equalBytes } from '@noble/ciphers/utils.js';
import { x25519 } from '@noble/curves/ed25519.js';
import { blake3 } from '@noble/hashes/blake3.js';
import { bytesToHex, concatBytes as join, utf8ToBytes as label } from '@noble/hashes/utils.js';

type Bytes = Uint8Array;
type Reason = 'altered' | 'expired' | 'replayed';
type Passed = { outcome: 'forward' | 'rendezvous' | 'deliver'; packet: Bytes; next?: Bytes };
export type Result = Passed | { outcome: Reason; packet?: undefined; next?: undefined };

const PACKET_SIZE = 1954;
const MOST_HOPS = 7;
const KIND = { setUpOut: 1, setUpBack: 2, dataOut: 3, dataBack: 4 };
const STEP_SECONDS = 300;
const STEPS_A_DAY = 288;
const NOTHING = new Uint8Array();

class Dropped extends Error {
  constructor(readonly reason: Reason) {
    super(reason);
  }
}

function check(condition: boolean, otherwise: Reason): asserts condition {
  if (!condition) throw new Dropped(otherwise);
}

const zeros = (size: number) => new Uint8Array(size);
const isZero = (bytes: Bytes) => bytes.every((byte) => byte === 0);
const toNumber = (bytes: Bytes) => bytes.reduce((sum, byte) => sum * 256 + byte, 0);
const xor = (a: Bytes, b: Bytes) => Uint8Array.from(a, (byte, i) => byte ^ (b[i] ?? 0));

function cut<Sizes extends number[]>(bytes: Bytes, ...sizes: Sizes) {
  let end = 0;
  const parts = sizes.map((size) => {
    end += size;
    return bytes.subarray(end - size, end);
  });
  return parts as { [Index in keyof Sizes]: Bytes };
}

const F = (key: Bytes, input: Bytes, size = 32) => blake3(input, { key, dkLen: size });
const mac = (key: Bytes, ...parts: Bytes[]) => F(key, join(...parts), 16);
const xorS = (key: Bytes, data: Bytes) => chacha20(key, zeros(12), data);

function derive<Sizes extends number[]>(key: Bytes, input: Bytes, ...sizes: Sizes) {
  const total = sizes.reduce((sum, size) => sum + size);
  return cut(F(key, input, total), ...sizes);
}

function X(secret: Bytes, point: Bytes): Bytes {
  try {
    return x25519.getSharedSecret(secret, point);
  } catch {
    // The library throws where the result would be all zeros.
    throw new Dropped('altered');
  }
}

function lioness(keys: Bytes, block: Bytes): Bytes {
  const [k1, k2, k3, k4] = cut(keys, 32, 32, 32, 32);
  let [left, right] = cut(block, 32, block.length - 32);
  right = xorS(xor(k1, left), right);
  left = xor(left, F(k2, right));
  right = xorS(xor(k3, left), right);
  left = xor(left, F(k4, right));
  return join(left, right);
}

function peel(layerKeys: Bytes, header: Bytes, n: number, before: Bytes, after: Bytes): Bytes {
  const [macKey, streamKey] = cut(layerKeys, 32, 32);
  const [tag, rest] = cut(header, 16, header.length - 16);
  check(equalBytes(tag, mac(macKey, before, rest, after)), 'altered');
  return xorS(streamKey, join(rest.subarray(n), zeros(16 + n)));
}

const nextSeed = (seed: Bytes) => F(seed, label('Postern relay next v1'));
const daySecrets = (seed: Bytes) => derive(seed, label('Postern relay day v1'), 32, 32, 32);
const commonHeader = (kind: number, day: Bytes) => join(Uint8Array.of(kind, MOST_HOPS), day);

/** The route's next id, or nothing at the end of the path out. */
function follow(route: Bytes, day: number, step: number): Bytes | undefined {
  const [flag, time, id] = cut(route, 1, 3, 12);
  check(flag[0] === 1 || isZero(join(flag, id)), 'altered');
  const expiry = toNumber(time);
  check(expiry > step && expiry <= step + 4, 'expired');
  check(Math.floor(expiry / STEPS_A_DAY) === day, 'expired');
  return flag[0] === 1 ? id : undefined;
}

function setUp(packet: Bytes, seed: Bytes, step: number): [mark: Bytes, Passed] {
  const [secret, segmentMac, segmentMask] = daySecrets(seed);
  const [common, element, header, collection, body] = cut(packet, 4, 32, 224, 448, 1246);
  const day = common.subarray(2);
  const out = common[0] === KIND.setUpOut;

  // 1
  const context = join(label('Postern relay set-up v1'), element);
  const [mark, sessionKey, routeMask, blinding, headerKeys, collectionKeys, bodyKeys, answerKeys] =
    derive(X(secret, element), context, 16, 16, 16, 32, 64, 64, 128, 128);

  // 2: the MAC comes first, so that an altered route is never read as an expired one.
  const peeled = peel(headerKeys, header, 16, join(common, element), out ? body : NOTHING);
  const route = xor(header.subarray(16, 32), routeMask);
  const next = follow(route, toNumber(day), step);

  // 3
  const content = join(sessionKey, route);
  const tag = mac(segmentMac, content);
  const segment = join(tag, xor(content, F(segmentMask, tag)));
  const [macKey, streamKey] = cut(collectionKeys, 32, 32);
  const rest = xorS(streamKey, join(segment, collection.subarray(0, 384)));
  const collected = join(mac(macKey, rest), rest);

  // 4 and 5
  const newBody = lioness(bodyKeys, body);
  if (next) {
    const onward = join(common, X(blinding, element), peeled, collected, newBody);
    return [mark, { outcome: 'forward', packet: onward, next }];
  }

  // 6
  check(out, 'altered');
  const [id, backSeed, backElement, backHeader] = cut(newBody, 12, 32, 32, 224);
  const answer = join(
    commonHeader(KIND.setUpBack, day),
    backElement,
    backHeader,
    xorS(backSeed, zeros(448)),
    lioness(answerKeys, join(collected, zeros(1246 - 448))),
  );
  return [mark, { outcome: 'forward', packet: answer, next: id }];
}

function data(packet: Bytes, seed: Bytes, step: number): [mark: Bytes, Passed] {
  const [, segmentMac, segmentMask] = daySecrets(seed);
  const out = packet[0] === KIND.dataOut;
  const [common, nonce, header] = cut(packet, 4, 16, out ? 910 : 448);
  const payload = packet.subarray(-1024);

  const [tag, masked] = cut(header.subarray(16), 16, 32);
  const content = xor(masked, F(segmentMask, tag));
  check(equalBytes(tag, mac(segmentMac, content)), 'altered');
  const [sessionKey, route] = cut(content, 16, 16);
  const K = join(sessionKey, zeros(16));
  const context = join(label('packet'), nonce);
  const [mark, layerKeys, paddingKey, payloadKeys] = derive(K, context, 16, 64, 32, 128);

  // 1
  const peeled = out
    ? peel(layerKeys, header, 48, join(common, nonce), payload)
    : peel(F(K, label('header'), 64), header, 48, common, NOTHING);
  const next = follow(route, toNumber(common.subarray(2)), step);

  // 2
  const newPayload = lioness(payloadKeys, payload);
  const newNonce = xor(nonce, F(K, join(label('nonce'), newPayload.subarray(0, 32)), 16));

  // 3 and 4
  check(out || next !== undefined, 'altered');
  const padding = xorS(paddingKey, zeros(462));
  const onward = join(common, newNonce, peeled, out ? NOTHING : padding, newPayload);
  if (next) return [mark, { outcome: 'forward', packet: onward, next }];

  // 5
  if (isZero(peeled.subarray(0, 462))) return [mark, { outcome: 'deliver', packet: onward }];
  const [id, day, backHeader] = cut(peeled, 12, 2, 448);
  const nested = join(commonHeader(KIND.dataBack, day), newNonce, backHeader, padding, newPayload);
  return [mark, { outcome: 'rendezvous', packet: nested, next: id }];
}

export class ReferenceRelay {
  #day: number;
  #seed: Bytes;
  // Never emptied: a reference lives for one test.
  readonly #marks = new Set<string>();

  constructor(day: number, seed: Bytes) {
    this.#day = day;
    this.#seed = Uint8Array.from(seed);
  }

  /** `now` is in Unix seconds. Whatever is malformed counts as altered. */
  process(packet: Bytes, now: number): Result {
    try {
      const [kind = 0, mostHops] = packet;
      check(packet.length === PACKET_SIZE && mostHops === MOST_HOPS, 'altered');
      check(Object.values(KIND).includes(kind), 'altered');
      const step = Math.floor(now / STEP_SECONDS);
      const seed = this.#seedFor(toNumber(packet.subarray(2, 4)), Math.floor(step / STEPS_A_DAY));
      const [mark, passed] = (kind < KIND.dataOut ? setUp : data)(packet, seed, step);
      // Last, or a forged copy could use up the mark of the true packet.
      check(!this.#marks.has(bytesToHex(mark)), 'replayed');
      this.#marks.add(bytesToHex(mark));
      return passed;
    } catch (error) {
      if (error instanceof Dropped) return { outcome: error.reason };
      throw error;
    }
  }

  #seedFor(day: number, today: number): Bytes {
    for (; this.#day < today; this.#day++) this.#seed = nextSeed(this.#seed);
    check(day === this.#day || day === this.#day + 1, 'expired');
    return day === this.#day ? this.#seed : nextSeed(this.#seed);
  }
}
