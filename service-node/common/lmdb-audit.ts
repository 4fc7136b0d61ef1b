/**
 * A program that reads the whole store named by its first argument and changes nothing. LMDB trusts its
 * file, so damage crashes whoever reads it: better this process than a gate in mid-siege.
 * It prints the flaw and exits with 1, or crashes, unless the file is sound. One of a newer format
 * than the second argument cannot be judged, and is left for its opener to refuse.
 */

import { openSync, readSync, statSync } from 'node:fs';
import { ABORT, open } from 'lmdb';
import { messageOf } from '../../sdk-ts/errors.js';
import { PRIVATE } from './lmdb-file.js';

type Stats = { pageSize: number; entryCount: number };

function audit(path: string, format: number): void {
  // LMDB would take this for a new store.
  if (statSync(path).size === 0) throw new Error('the file is empty');
  const root = open({ path, noSubdir: true, overlappingSync: false, ...PRIVATE });
  // It would also take a blank second header for an old one, and forget the last commit.
  const header = Buffer.alloc((root.getStats() as Stats).pageSize);
  readSync(openSync(path, 'r'), header, { position: header.length });
  if (header.every((byte) => byte === 0)) throw new Error('its second header is blank');

  const names = Array.from(root.getKeys(), String);
  if (!names.includes('meta')) throw new Error('its tables are missing');
  const version = root.openDB<number, string>({ name: 'meta' }).get('version');
  if (version !== undefined && version > format) return;
  const tables = names.map((name) => root.openDB({ name, keyEncoding: 'binary' }));

  root.transactionSync(() => {
    for (const table of tables) {
      const { entryCount } = table.getStats() as Stats;
      if (table.getCount() !== entryCount) throw new Error('records are missing');
      // Only a write reads the list of free pages.
      table.putSync(Buffer.from('audit'), 0);
    }
    return ABORT;
  });
}

try {
  audit(process.argv[2] ?? '', Number(process.argv[3]));
} catch (error) {
  process.stdout.write(messageOf(error));
  process.exitCode = 1;
}
