/**
 * What `postern setup` did for one service, or was about to do: all that `--undo` needs. It is on disk
 * before the first change. Format 1 is JSON, in a file named after the gate. The comments that
 * `tor/torrc-editor.ts` puts in a torrc are part of it.
 */

import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as v from 'valibot';
import { cannot, ignoring, NewerFormatError } from '../../common/errors.js';
import { writePrivateFile } from '../../common/secret-file.js';
import { parseTextFile } from '../../common/text-file.js';
import { syncFolderOf } from './files.js';
import { GATE_NAME, RECORD_FOLDER } from './layout.js';

export const RECORD_VERSION = 1;
const MAX_BYTES = 1024 * 1024;

const Path = v.pipe(v.string(), v.startsWith('/'));
const Stored = v.object({
  version: v.literal(RECORD_VERSION),
  gate: v.pipe(v.string(), v.regex(GATE_NAME)),
  /** From `tor` on, tor may be sending visitors to the gate. */
  stage: v.picklist(['gate', 'tor', 'done']),
  torrc: Path,
  /** Tor's working folder, from which its relative paths start. */
  base: Path,
  /** The `HiddenServiceDir`. */
  keys: Path,
  /** What visitors type. */
  address: v.string(),
  /** The gate's ports for tor, as `HOST:PORT` or `unix:PATH`. */
  listeners: v.array(v.string()),
  /** The files that were edited, and the lines that were added to them. */
  edited: v.array(Path),
  added: v.array(v.string()),
  /** What was made. */
  files: v.array(v.object({ path: Path, sha256: v.string() })),
  folders: v.array(Path),
  /** How the gate is started. Null if it ran already, and so is not setup's to stop. */
  launch: v.nullable(
    v.object({
      /** None without systemd. */
      units: v.array(v.string()),
      groups: v.array(v.number()),
      variables: v.record(v.string(), v.string()),
    }),
  ),
});
const Newer = v.object({ version: v.pipe(v.number(), v.gtValue(RECORD_VERSION)) });

export type SetupRecord = v.InferOutput<typeof Stored>;
export type Launch = NonNullable<SetupRecord['launch']>;

export async function readRecords(folder = RECORD_FOLDER): Promise<SetupRecord[]> {
  const names = (await readdir(folder).catch(ignoring('ENOENT'))) ?? [];
  const files = names.filter((name) => name.endsWith('.json')).sort();
  return Promise.all(files.map((name) => parseTextFile(join(folder, name), MAX_BYTES, parse)));
}

function parse(text: string): SetupRecord {
  const stored: unknown = JSON.parse(text);
  if (v.is(Newer, stored)) throw new NewerFormatError(stored.version, RECORD_VERSION);
  if (!v.is(Stored, stored)) throw new Error('it is damaged');
  return stored;
}

export async function saveRecord(record: SetupRecord): Promise<void> {
  const path = pathOf(record);
  await writePrivateFile(path, `${JSON.stringify(record, null, 2)}\n`).catch(
    cannot(`write ${path}`),
  );
  await syncFolderOf(path);
  await syncFolderOf(RECORD_FOLDER);
}

export function removeRecord(record: SetupRecord): Promise<void> {
  return rm(pathOf(record), { force: true });
}

const pathOf = ({ gate }: SetupRecord): string => join(RECORD_FOLDER, `${gate}.json`);
