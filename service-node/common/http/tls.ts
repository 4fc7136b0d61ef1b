/** TLS on a connection that a listener has accepted, after any PROXY line. */

import { constants, createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import type { Socket } from 'node:net';
import { createSecureContext, type SecureContext, TLSSocket } from 'node:tls';
import { cannotUse } from '../errors.js';
import { parseSecretFile } from '../secret-file.js';
import { parseTextFile } from '../text-file.js';

const AFTER_END_MS = 1000;
const MAX_CHAIN_BYTES = 1024 * 1024;
/** A session that could be resumed would link a visitor's circuits, and a second handshake is free work. */
const SECURE_OPTIONS = constants.SSL_OP_NO_TICKET | constants.SSL_OP_NO_RENEGOTIATION;

interface Files {
  cert: string;
  key: string;
}

export class Certificate {
  readonly #files: Files;
  #context: SecureContext;

  private constructor(files: Files, context: SecureContext) {
    this.#files = files;
    this.#context = context;
  }

  static async load(files: Files): Promise<Certificate> {
    return new Certificate(files, await readContext(files));
  }

  /** For new connections. If it rejects, the old certificate stays. */
  async reload(): Promise<void> {
    this.#context = await readContext(this.#files);
  }

  readonly secure = (accepted: Socket): Socket => {
    const socket = new TLSSocket(accepted, {
      isServer: true,
      secureContext: this.#context,
      ALPNProtocols: ['http/1.1', 'http/1.0'],
    });
    // If a reset meets the last write of the handshake, Node reports only an end, and never finishes another write.
    return socket.once('end', () => setTimeout(() => socket.destroy(), AFTER_END_MS).unref());
  };
}

async function readContext(files: Files): Promise<SecureContext> {
  const { chain, leaf } = await readChain(files.cert);
  const key = await readKey(files.key);
  if (!leaf.checkPrivateKey(key)) {
    throw new Error(`${files.key} is not the key of the first certificate in ${files.cert}`);
  }
  try {
    const pem = key.export({ type: 'pkcs8', format: 'pem' });
    return createSecureContext({ cert: chain, key: pem, secureOptions: SECURE_OPTIONS });
  } catch (error) {
    return cannotUse(files.cert)(error);
  }
}

export function readChain(path: string): Promise<{ leaf: X509Certificate; chain: string }> {
  return parseTextFile(path, MAX_CHAIN_BYTES, (chain) => {
    if (!chain.includes('-----BEGIN CERTIFICATE-----')) {
      throw new Error('it holds no certificate in PEM, which begins -----BEGIN CERTIFICATE-----');
    }
    try {
      return { leaf: new X509Certificate(chain), chain };
    } catch {
      throw new Error('its first certificate is damaged');
    }
  });
}

export function readKey(path: string): Promise<KeyObject> {
  return parseSecretFile(path, parseKey);
}

function parseKey(text: string): KeyObject {
  if (/BEGIN ENCRYPTED PRIVATE KEY|^Proc-Type: 4,ENCRYPTED/m.test(text)) {
    throw new Error('it is locked with a passphrase: unlock a copy with "openssl pkey"');
  }
  try {
    return createPrivateKey(text);
  } catch {
    throw new Error('it holds no private key in PEM');
  }
}
