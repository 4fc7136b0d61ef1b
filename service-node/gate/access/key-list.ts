/**
 * The access keys, as one value in the store:
 *
 *     { "version": 1, "keys": [{ "name", "hash": SHA-256 of the key in hexadecimal, "added": Unix seconds }] }
 */

import { randomBytes } from 'node:crypto';
import { base32nopad } from '@scure/base';
import * as v from 'valibot';
import { invalid } from '../../../sdk-ts/errors.js';
import { parseJson, unixTime } from '../../../sdk-ts/wire/json.js';
import { NewerFormatError } from '../../common/errors.js';
import { sha256 } from '../../common/hash.js';
import type { Store } from '../store/store.js';

export const STORED_NAME = 'access-keys';
const FORMAT_VERSION = 1;
/** Every gate reads the whole list each second. */
const MAX_KEYS = 1000;
const KEY_BYTES = 20;
const MAX_ATTEMPTS = 20;
const NAME = /^[a-z0-9][\w.@-]{0,63}$/i;
/** In lower case, and short enough for a label of a host name. */
export const KEY_PATTERN = 'postern-[a-z2-7]{32}';

const entrySchema = v.object({ name: v.string(), hash: v.string(), added: unixTime });
export type Entry = v.InferOutput<typeof entrySchema>;

export function hashOf(key: string): string {
  return sha256(key).toString('hex');
}

export function checkName(name: string): string {
  if (new RegExp(KEY_PATTERN, 'i').test(name)) throw invalid("give the key's name, not the key");
  if (NAME.test(name)) return name;
  throw invalid(
    'a name has 1 to 64 ASCII letters, digits and . _ - @, and begins with a letter or digit',
  );
}

export function parseList(text: string | undefined): Entry[] {
  if (text === undefined) return [];
  const what = 'the list of access keys';
  const { version } = parseJson(v.object({ version: v.number() }), text, what);
  if (version > FORMAT_VERSION) throw new NewerFormatError(version, FORMAT_VERSION);
  return parseJson(v.object({ keys: v.array(entrySchema) }), text, what).keys;
}

export class KeyList {
  readonly #store: Pick<Store, 'read' | 'swap'>;

  constructor(store: Pick<Store, 'read' | 'swap'>) {
    this.#store = store;
  }

  async list(): Promise<Pick<Entry, 'name' | 'added'>[]> {
    return parseList(await this.#store.read(STORED_NAME)).map(({ name, added }) => ({
      name,
      added,
    }));
  }

  /** Resolves to the key, which nothing can show again. */
  async add(name: string, added: number): Promise<string> {
    checkName(name);
    const key = `postern-${base32nopad.encode(randomBytes(KEY_BYTES)).toLowerCase()}`;
    await this.#change((entries) => {
      if (entries.some((it) => it.name === name)) {
        throw new Error(`there is a key named ${name}: revoke it first, or choose another name`);
      }
      if (entries.length >= MAX_KEYS)
        throw new Error(`there are ${MAX_KEYS} keys: revoke one first`);
      return [...entries, { name, hash: hashOf(key), added }];
    });
    return key;
  }

  async revoke(name: string): Promise<void> {
    checkName(name);
    await this.#change((entries) => {
      if (!entries.some((it) => it.name === name)) {
        throw new Error(`there is no key named ${name}: "postern access list" shows the names`);
      }
      return entries.filter((it) => it.name !== name);
    });
  }

  /** A replica may change the list at the same moment. */
  async #change(edit: (entries: Entry[]) => Entry[]): Promise<void> {
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const text = await this.#store.read(STORED_NAME);
      const next = JSON.stringify({ version: FORMAT_VERSION, keys: edit(parseList(text)) });
      if (await this.#store.swap(STORED_NAME, text, next)) return;
    }
    throw new Error('the list of keys keeps changing, and was left as it is: try again');
  }
}
