/**
 * Wallets that the visitor chose to keep on disk. The name and the key of each entry both derive
 * from the site's address, so the disk shows neither the address nor the tokens, which would give it
 * away. Someone who holds the disk and guesses the address can still confirm the guess.
 *
 *     "salt"        -> 32 random bytes
 *     "kept:<name>" -> format version (1), nonce (12), the wallet under AES-256-GCM
 */

import pLimit from 'p-limit';
import { PosternError } from '../../sdk-ts/errors.js';
import {
  type Bytes,
  concat,
  fromBase64url,
  fromUtf8,
  randomBytes,
  toBase64url,
  utf8,
} from '../../sdk-ts/wire/bytes.js';

const FORMAT_VERSION = 1;
const NONCE_BYTES = 12;

/** The part of `browser.storage.local` that is needed. */
interface Disk {
  get(key: string): Promise<Record<string, string | undefined>>;
  set(items: Record<string, string>): Promise<void>;
  remove(key: string): Promise<void>;
}

interface Entry {
  name: string;
  key: CryptoKey;
}

export class Vault {
  readonly #disk: Disk;
  /** In order, so that a slow write cannot bring back what was removed after it. */
  readonly #mutex = pLimit(1);

  constructor(disk: Disk) {
    this.#disk = disk;
  }

  /** Undefined if the site is not kept. */
  async read(site: string): Promise<string | undefined> {
    const entry = await this.#locate(site);
    const stored = entry && (await this.#stored(entry));
    if (!entry || stored === undefined) return undefined;
    try {
      const bytes = fromBase64url(stored, 'the entry');
      if (bytes[0] !== FORMAT_VERSION) throw new Error('it has no known format');
      const [iv, sealed] = [bytes.subarray(1, 1 + NONCE_BYTES), bytes.subarray(1 + NONCE_BYTES)];
      return fromUtf8(await crypto.subtle.decrypt({ name: 'AES-GCM', iv }, entry.key, sealed));
    } catch (cause) {
      throw new PosternError('storage', 'the kept wallet cannot be read', { cause });
    }
  }

  write(site: string, wallet: string): Promise<void> {
    return this.#mutex(async () => {
      const entry = (await this.#locate(site)) ?? (await entryFor(site, await this.#newSalt()));
      await this.#stored(entry);
      const iv = randomBytes(NONCE_BYTES);
      const sealed = await crypto.subtle.encrypt({ name: 'AES-GCM', iv }, entry.key, utf8(wallet));
      const bytes = concat([Uint8Array.of(FORMAT_VERSION), iv, new Uint8Array(sealed)]);
      await this.#disk.set({ [entry.name]: toBase64url(bytes) });
    });
  }

  remove(site: string): Promise<void> {
    return this.#mutex(async () => {
      const entry = await this.#locate(site);
      if (entry) await this.#disk.remove(entry.name);
    });
  }

  /** Throws if a later release wrote the entry, which is then neither read nor replaced. */
  async #stored({ name }: Entry): Promise<string | undefined> {
    const stored = (await this.#disk.get(name))[name];
    if (stored === undefined || formatOf(stored) <= FORMAT_VERSION) return stored;
    const message = 'the kept wallet was left as it is: a later version of Postern wrote it';
    throw new PosternError('storage', message);
  }

  async #locate(site: string): Promise<Entry | undefined> {
    const { salt } = await this.#disk.get('salt');
    return salt === undefined ? undefined : entryFor(site, fromBase64url(salt, 'the salt'));
  }

  async #newSalt(): Promise<Bytes> {
    const salt = randomBytes(32);
    await this.#disk.set({ salt: toBase64url(salt) });
    return salt;
  }
}

/** 0 if the entry is damaged. */
function formatOf(stored: string): number {
  try {
    return fromBase64url(stored, 'the entry')[0] ?? 0;
  } catch {
    return 0;
  }
}

async function entryFor(site: string, salt: Bytes): Promise<Entry> {
  const { subtle } = crypto;
  const address = await subtle.importKey('raw', utf8(site), 'HKDF', false, ['deriveBits']);
  const derivation = { name: 'HKDF', hash: 'SHA-256', salt, info: utf8('postern vault v1') };
  const bytes = new Uint8Array(await subtle.deriveBits(derivation, address, 8 * (18 + 32)));
  const usages: KeyUsage[] = ['encrypt', 'decrypt'];
  const key = await subtle.importKey('raw', bytes.subarray(18), 'AES-GCM', false, usages);
  return { name: `kept:${toBase64url(bytes.subarray(0, 18))}`, key };
}
