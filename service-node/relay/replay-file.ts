/**
 * The stored form of a relay's replay filter:
 *
 * 1. a line, `postern-relay-replays-1 STAMP running|stopped LENGTH`;
 * 2. LENGTH bytes of gzip, which hold what `Node.save` gave;
 * 3. if running, each receipt since then, followed by the first 4 bytes of its SHA-256.
 *
 * The stamp is the file's own inode and time of birth. A copy has others, and so is known for one.
 */

import { type FileHandle, open, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzipSync, gzip } from 'node:zlib';
import { messageOf } from '../../sdk-ts/errors.js';
import { split } from '../../sdk-ts/wire/bytes.js';
import { NewerFormatError } from '../common/errors.js';
import { sha256 } from '../common/hash.js';

export const REPLAY_FILE = 'relay-replays';

export interface SavedReplays {
  stamp: string;
  /** Only after a clean stop does the filter have every data packet. */
  state: 'running' | 'stopped';
  filter: Uint8Array;
  /** End to end. */
  receipts: Uint8Array;
}

const PREFIX = 'postern-relay-replays';
const VERSION = 1;
const HEAD = new RegExp(`^${PREFIX}-${VERSION} (\\d+-\\d+) (running|stopped) (\\d{1,8})\\n`);
const MAX_HEAD_BYTES = 128;
const MAX_BYTES = 32 * 1024 * 1024;
const RECEIPT_BYTES = 20;
const CHECKSUM_BYTES = 4;
const RECORD_BYTES = RECEIPT_BYTES + CHECKSUM_BYTES;

export function parseReplayFile(bytes: Buffer): SavedReplays {
  const start = bytes.toString('latin1', 0, MAX_HEAD_BYTES);
  const version = Number(new RegExp(`^${PREFIX}-(\\d+)`).exec(start)?.[1]);
  if (version > VERSION) throw new NewerFormatError(version, VERSION);
  const [head, stamp, state, length] = HEAD.exec(start) ?? [];
  if (head === undefined || stamp === undefined) throw new Error('it is damaged');
  const end = head.length + Number(length);
  // A crash can cut the last record short. Its set-up had not been sent on.
  const tail = bytes.subarray(end);
  const records = split(tail.subarray(0, tail.length - (tail.length % RECORD_BYTES)), RECORD_BYTES);
  const receipts = records.map((record) => record.subarray(0, RECEIPT_BYTES));
  if (!tail.subarray(0, records.length * RECORD_BYTES).equals(encodeReceipts(receipts))) {
    throw new Error('it is damaged');
  }
  try {
    return {
      stamp,
      state: state === 'stopped' ? state : 'running',
      filter: gunzipSync(bytes.subarray(head.length, end), { maxOutputLength: MAX_BYTES }),
      receipts: Buffer.concat(receipts),
    };
  } catch (cause) {
    throw new Error(`it is damaged: ${messageOf(cause)}`, { cause });
  }
}

export function encodeReceipts(receipts: Uint8Array[]): Buffer {
  const checksumOf = (receipt: Uint8Array): Buffer => sha256(receipt).subarray(0, CHECKSUM_BYTES);
  return Buffer.concat(receipts.flatMap((receipt) => [receipt, checksumOf(receipt)]));
}

/** Rejects unless the file is whole, and is the very one that was written. */
export async function readReplayFile(folder: string): Promise<SavedReplays> {
  const file = await open(join(folder, REPLAY_FILE)).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'ENOENT' ? new Error('it is missing') : error;
  });
  try {
    if ((await file.stat()).size > MAX_BYTES) throw new Error('it is damaged: it is too long');
    const saved = parseReplayFile(await file.readFile());
    if (saved.stamp !== (await stampOf(file))) throw new Error('it is a copy, which may be stale');
    return saved;
  } finally {
    await file.close();
  }
}

/** Replaces the file, and resolves to it once that is on disk. Receipts may then be appended. */
export async function writeReplayFile(
  folder: string,
  state: SavedReplays['state'],
  filter: Uint8Array,
): Promise<FileHandle> {
  const [path, draft] = [join(folder, REPLAY_FILE), join(folder, `${REPLAY_FILE}.new`)];
  const packed = await promisify(gzip)(filter, { level: 1, chunkSize: 1024 * 1024 });
  await rm(draft, { force: true });
  const file = await open(draft, 'ax', 0o600);
  try {
    // The umask may have taken the owner's rights too. Some file systems have no modes to set.
    await file.chmod(0o600).catch(() => {});
    const head = `${PREFIX}-${VERSION} ${await stampOf(file)} ${state} ${packed.length}\n`;
    await file.appendFile(Buffer.concat([Buffer.from(head), packed]));
    await file.sync();
    await voidEarlier(path);
    await rename(draft, path);
    await syncFolder(folder);
    return file;
  } catch (error) {
    await file.close();
    await rm(draft, { force: true });
    throw error;
  }
}

export async function removeReplayFile(folder: string): Promise<void> {
  const path = join(folder, REPLAY_FILE);
  await voidEarlier(path);
  await rm(path, { force: true });
  await syncFolder(folder);
}

/** A backup by hard link keeps the stamp, so a file that has other names is emptied. */
async function voidEarlier(path: string): Promise<void> {
  const file = await open(path, 'r+').catch(() => undefined);
  try {
    if (file && (await file.stat()).nlink > 1) await file.truncate();
  } finally {
    await file?.close();
  }
}

async function stampOf(file: FileHandle): Promise<string> {
  const { ino, birthtimeNs } = await file.stat({ bigint: true });
  return `${ino}-${birthtimeNs}`;
}

/** Or a power cut could bring the earlier file back. Windows has no such call. */
async function syncFolder(folder: string): Promise<void> {
  if (process.platform === 'win32') return;
  const handle = await open(folder);
  await handle.sync().finally(() => handle.close());
}
