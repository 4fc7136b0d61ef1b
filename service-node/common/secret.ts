/** The one stored secret. Every key and seal derives from it, so restarts and replicas agree. */

import { createHmac, createSecretKey, type KeyObject } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { ignoring, NewerFormatError } from './errors.js';
import type { Log } from './log.js';
import { createSecretFile, readSecretFile } from './secret-file.js';
import { decodeText } from './text-file.js';

type Purpose =
  | 'token-key'
  | 'quote'
  | 'pass'
  | 'grant'
  | 'subject'
  | 'ticket'
  | 'clock'
  | 'store'
  | 'voucher'
  | 'session';

export class Secret {
  readonly #key: KeyObject;

  constructor(bytes: Uint8Array) {
    this.#key = createSecretKey(bytes);
  }

  /** 32 bytes that depend on the secret, the purpose and each part of the context. */
  derive(purpose: Purpose, ...context: (string | number)[]): Buffer {
    const label = JSON.stringify(['postern v1', purpose, ...context]);
    return createHmac('sha256', this.#key).update(label).digest();
  }
}

/** Reads the file, 64 hexadecimal digits, after making it if it is missing. */
export async function loadSecret(path: string, log?: Log): Promise<Secret> {
  const saved = await readDigits(path, log).catch(ignoring('ENOENT'));
  if (saved === undefined) {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await createSecretFile(path);
  }
  return new Secret(Buffer.from(saved ?? (await readDigits(path, log)), 'hex'));
}

export function readDigits(path: string, log?: Log): Promise<string> {
  return readSecretFile(path, (bytes) => digitsOfSecret(decodeText(bytes)), { log });
}

/** Format 1 is the bare digits, so that any tool can make one. Later ones begin `v2:` and so on. */
function digitsOfSecret(text: string): string {
  const digits = text.trim();
  const format = /^v([2-9]|[1-9]\d):/.exec(digits)?.[1];
  if (format) throw new NewerFormatError(format, 1);
  if (!/^[0-9a-f]{64}$/i.test(digits)) {
    throw new Error('it must hold 64 hexadecimal digits and nothing else');
  }
  return digits;
}
