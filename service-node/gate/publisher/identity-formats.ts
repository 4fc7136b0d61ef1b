/** An onion service's identity key, as tor or Onionbalance stores it. No error quotes the file. */

import { createHash, createPrivateKey, type KeyObject } from 'node:crypto';
import { decodeText } from '../../common/text-file.js';

const TOR_SECRET = '== ed25519v1-secret: type0 ==';
const TOR_PUBLIC = '== ed25519v1-public: type0 ==';
const TOR_HEADER_BYTES = 32;
const KEY_BYTES = 64;
const PEM_BEGIN = /-----BEGIN ([A-Z0-9 ]{1,40})-----/g;
const NOT_A_KEY = 'it is not the secret key of a v3 onion service';

/** The 64 bytes that tor signs with: a scalar, and the secret that nonces derive from. */
export function parseIdentityKey(bytes: Buffer): Uint8Array {
  const header = bytes.toString('latin1', 0, TOR_SECRET.length);
  if (header === TOR_SECRET) return fromTorFormat(bytes);
  if (header === TOR_PUBLIC) throw new Error('it is the public key: give hs_ed25519_secret_key');
  return expanded(fromPem(decodeText(bytes)));
}

function fromTorFormat(bytes: Buffer): Uint8Array {
  const length = TOR_HEADER_BYTES + KEY_BYTES;
  if (bytes.length === length) return Uint8Array.from(bytes.subarray(TOR_HEADER_BYTES));
  const fault = `it has ${bytes.length} bytes, and a key in tor's format has ${length}`;
  throw new Error(`${fault}: copy it as a binary file, not as text`);
}

function fromPem(text: string): KeyObject {
  const blocks = [...text.matchAll(PEM_BEGIN)];
  const [block, another] = blocks.filter(([, label]) => label?.endsWith('PRIVATE KEY'));
  if (!block) throw new Error(whatItIs(text, blocks[0]?.[1]));
  if (another) throw new Error('it holds several private keys: keep only that of the address');
  const [begin, label] = block;
  if (label === 'ENCRYPTED PRIVATE KEY') {
    throw new Error('it is locked with a passphrase: unlock a copy with "openssl pkey"');
  }
  if (label === 'RSA PRIVATE KEY') throw wrongKind('rsa');
  if (label !== 'PRIVATE KEY') {
    throw new Error(`it begins "${label}", and Onionbalance's key begins "PRIVATE KEY"`);
  }
  const end = text.indexOf('-----END PRIVATE KEY-----', block.index);
  if (end < 0) throw new Error('it is cut short: the END line of the key is missing');
  // A key that has been through YAML, JSON or a password manager has lost its own line breaks.
  const body = text.slice(block.index + begin.length, end).replace(/\s|\\[rn]/g, '');
  const der = Buffer.from(body, 'base64');
  try {
    if (der.toString('base64') !== body) throw new Error('not base64');
    return createPrivateKey({ key: der, format: 'der', type: 'pkcs8' });
  } catch {
    throw new Error('the key between its BEGIN and END lines is damaged');
  } finally {
    der.fill(0);
  }
}

function whatItIs(text: string, label: string | undefined): string {
  if (label !== undefined) return `it holds a ${label.toLowerCase()}, and no private key`;
  if (text.includes(TOR_SECRET)) return "it is a key in tor's format that was saved as text";
  if (/^services:/m.test(text)) {
    return 'it holds the settings of Onionbalance: give the file that its "key" line names';
  }
  return NOT_A_KEY;
}

function wrongKind(kind: string | undefined): Error {
  const origin = kind === 'rsa' ? ', as v2 onion services had' : '';
  return new Error(`it is a key for ${kind?.toUpperCase()}${origin}, and not for Ed25519`);
}

/** RFC 8032, section 5.1.5. */
function expanded(key: KeyObject): Uint8Array {
  if (key.asymmetricKeyType !== 'ed25519') throw wrongKind(key.asymmetricKeyType);
  const seed = Buffer.from(key.export({ format: 'jwk' }).d ?? '', 'base64url');
  const hash = createHash('sha512').update(seed).digest();
  seed.fill(0);
  hash.writeUInt8(hash.readUInt8(0) & 0xf8, 0);
  hash.writeUInt8((hash.readUInt8(31) & 0x7f) | 0x40, 31);
  return hash;
}
