/** `localStorage` and `sessionStorage` as a wallet's storage. */

import { sha256 } from '@noble/hashes/sha2.js';
import { randomBytes, toBase64url, utf8 } from '../wire/bytes.js';
import type { Storage } from './storage.js';

export interface WebStorage {
  getItem(key: string): string | null;
  setItem(key: string, value: string): void;
  removeItem(key: string): void;
}

/** What a user may pass as `storage`: `localStorage` and `sessionStorage` fit too. */
export type StorageOption = Storage | WebStorage;

/** In `localStorage`: a line for each value in a `sessionStorage`, with its id and latest revision. */
const REVISIONS = 'postern-revisions';
const MAX_REVISIONS = 256;
const ID_BYTES = 12;
const adapters = new WeakMap<WebStorage, Storage>();

export function storageFrom(given: StorageOption | undefined): Storage {
  if (given === undefined || given === null) return new Map();
  // Whatever is neither kind is refused where it is used.
  if (!isWebStorage(given)) return given;
  const adapter = adapters.get(given) ?? adaptWebStorage(given);
  adapters.set(given, adapter);
  return adapter;
}

function isWebStorage(given: unknown): given is WebStorage {
  const has = (method: string): boolean => typeof Object(given)[method] === 'function';
  return ['getItem', 'setItem', 'removeItem'].every(has) && !has('get');
}

function adaptWebStorage(area: WebStorage): Storage {
  // A stand-in may be there because the real ones throw when they are touched.
  const isReal = 'document' in globalThis && area instanceof globalThis.Storage;
  if (isReal && area === sessionStorage) return perTab(area);
  return { get: (key) => area.getItem(key), set: (key, value) => area.setItem(key, value) };
}

/**
 * A duplicated tab starts with a copy of `sessionStorage`, tokens and all. The first of the two to
 * change a value keeps it, and the other finds it gone.
 */
function perTab(area: WebStorage): Storage {
  const labelKey = (key: string): string => `${REVISIONS}:${key}`;
  const latest = (): string[] => localStorage.getItem(REVISIONS)?.split('\n') ?? [];

  function read(key: string): { value: string; id: string; revision: number } | undefined {
    const value = area.getItem(key);
    if (value === null) return undefined;
    // Copies of a value that has no label yet must agree on its id.
    const [id = toBase64url(sha256(utf8(value)).subarray(0, ID_BYTES)), revision = '0'] =
      area.getItem(labelKey(key))?.split(' ') ?? [];
    const line = latest().find((it) => it.startsWith(`${id} `));
    const isStale = Number(line?.split(' ')[1]) > Number(revision);
    return isStale ? undefined : { value, id, revision: Number(revision) };
  }

  return {
    get: (key) => read(key)?.value,
    set(key, value) {
      const { id = toBase64url(randomBytes(ID_BYTES)), revision = 0 } = read(key) ?? {};
      const label = `${id} ${revision + 1}`;
      area.setItem(key, value);
      area.setItem(labelKey(key), label);
      const others = latest().filter((it) => !it.startsWith(`${id} `));
      localStorage.setItem(REVISIONS, [...others, label].slice(-MAX_REVISIONS).join('\n'));
    },
  };
}
