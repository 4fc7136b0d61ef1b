/** Files that hold a secret: read within a size and a time, written whole, and kept private. */

import { AsyncLocalStorage } from 'node:async_hooks';
import { randomBytes } from 'node:crypto';
import { constants, type Stats } from 'node:fs';
import { access, type FileHandle, link, open, rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { sleep } from '../../sdk-ts/common/async.js';
import { cannotUse, codeOf, ignoring } from './errors.js';
import { type Log, say } from './log.js';
import { decodeText, parseTextFile } from './text-file.js';

/** Room for the longest file of signers. */
const MAX_SECRET_FILE_BYTES = 2 * 1024 * 1024;
const PIPE_WAIT_MS = 10_000;
const PIPE_POLL_MS = 20;
const GROUP = 0o060;
const OTHERS = 0o006;

interface SecretFileOptions<Content> {
  /** For a file that holds a secret only sometimes. */
  isSecret?(content: Content): boolean;
  /** Told when a mode has been changed. The default is standard error. */
  log?: Log | undefined;
}

const inspection = new AsyncLocalStorage<Set<string>>();

/** While `action` runs, no secret file is tightened or refused for its mode. `seen` gets their paths. */
export function withoutTightening<Result>(action: () => Result, seen = new Set<string>()): Result {
  return inspection.run(seen, action);
}

/**
 * Closes the file to other users, or throws if it cannot. That comes after `parse`, so that a file
 * named by mistake keeps its mode. The bytes are erased afterwards. Errors do not name the file.
 */
export async function readSecretFile<Content>(
  path: string,
  parse: (bytes: Buffer) => Content,
  { isSecret = () => true, log = say }: SecretFileOptions<Content> = {},
): Promise<Content> {
  // Without O_NONBLOCK, opening a FIFO would wait for a writer that may never come.
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
  let bytes: Buffer | undefined;
  try {
    bytes = await readBounded(file);
    const content = parse(bytes);
    if (!isSecret(content)) return content;
    const seen = inspection.getStore();
    if (seen) seen.add(path);
    else await tighten(file, path, log);
    return content;
  } finally {
    bytes?.fill(0);
    await file.close();
  }
}

/** Like `parseTextFile`, for a secret. */
export function parseSecretFile<Content>(
  path: string,
  parse: (text: string) => Content,
  options?: SecretFileOptions<Content>,
): Promise<Content> {
  if (path === '-') return parseTextFile(path, MAX_SECRET_FILE_BYTES, parse);
  return readSecretFile(path, (bytes) => parse(decodeText(bytes)), options).catch(cannotUse(path));
}

async function readBounded(file: FileHandle): Promise<Buffer> {
  const found = await file.stat();
  const bytes = Buffer.alloc(MAX_SECRET_FILE_BYTES + 1);
  const deadline = performance.now() + PIPE_WAIT_MS;
  for (let length = 0; length < bytes.length; ) {
    const count = await readSome(file, bytes.subarray(length), deadline);
    if (count === 0 && length === 0 && found.isFIFO())
      throw new Error('nothing writes to this pipe');
    if (count === 0) return bytes.subarray(0, length);
    length += count;
  }
  throw new Error(`it is longer than ${MAX_SECRET_FILE_BYTES} bytes`);
}

/** A pipe, as from a password manager, may have nothing yet. */
async function readSome(file: FileHandle, into: Buffer, deadline: number): Promise<number> {
  for (;;) {
    const result = await file.read(into, 0, into.length, null).catch(ignoring('EAGAIN'));
    if (result) return result.bytesRead;
    if (performance.now() > deadline) {
      throw new Error(`it did not end within ${PIPE_WAIT_MS / 1000} seconds`);
    }
    await sleep(PIPE_POLL_MS);
  }
}

/** Through the open file, so that it is the one that was read, wherever links lead. */
async function tighten(file: FileHandle, path: string, log: Log): Promise<void> {
  const exposure = exposureOf(await file.stat());
  if (exposure === undefined) return;
  // Some file systems take a mode without an error and ignore it, so the result is what counts.
  await file.chmod(exposure.mode).catch(() => {});
  const left = exposureOf(await file.stat());
  if (left === undefined) {
    const who = exposure.to === 'others' ? 'other users' : 'its group';
    const mode = exposure.mode.toString(8);
    log(`${path} holds a secret and was open to ${who}, so its mode is now ${mode}`);
  } else if (left.to === 'others') {
    const fault =
      'it holds a secret, is open to other users, and its mode cannot be changed from here';
    throw new Error(`${fault}. ${adviceFor(path, left)}`);
  }
}

/**
 * Writes a file that only its owner can read, whole or not at all. `place` moves the finished draft
 * to `path`: `rename` replaces what is there, and `link` fails with EEXIST.
 */
export async function writePrivateFile(
  path: string,
  text: string,
  place: (draft: string, path: string) => Promise<void> = rename,
): Promise<void> {
  const draft = `${path}.${randomBytes(6).toString('hex')}`;
  const file = await open(draft, 'wx', 0o600);
  try {
    // The umask may have taken the owner's rights too. Some file systems have no modes to set.
    await file.chmod(0o600).catch(() => {});
    await file.writeFile(text);
    await file.sync();
    await place(draft, path);
  } finally {
    await file.close();
    await rm(draft, { force: true });
  }
}

/** Makes a secret file. Of two processes that start together, one wins. */
export async function createSecretFile(
  path: string,
  line = randomBytes(32).toString('hex'),
): Promise<void> {
  await writePrivateFile(path, `${line}\n`, link).catch(ignoring('EEXIST'));
}

export interface Exposure {
  /** `group` alone is tolerated if it cannot be mended, since the group may hold only us. */
  to: 'others' | 'group';
  /** The mode that closes the file to them. */
  mode: number;
}

export function exposureOf(found: Stats): Exposure | undefined {
  const { mode, uid, gid } = found;
  // A device such as a terminal stores nothing, and its mode is the system's business.
  if (!found.isFile() && !found.isFIFO()) return undefined;
  // Windows has neither these nor modes that mean anything.
  const [ownUid, ownGid] = [process.geteuid?.(), process.getegid?.()];
  if (ownUid === undefined) return undefined;
  // Root lends a file to one service through its group, or through an ACL, which shows as the group.
  const isLent = uid !== ownUid || (uid === 0 && gid !== ownGid);
  if (mode & OTHERS) return { to: 'others', mode: mode & (isLent ? 0o640 : 0o600) };
  return mode & GROUP && !isLent ? { to: 'group', mode: mode & 0o600 } : undefined;
}

export function adviceFor(path: string, { mode }: Exposure): string {
  return `Run: chmod ${mode.toString(8)} ${path}`;
}

/** Whether this user could change the file's mode, judged without trying. */
export async function canChangeMode(path: string, { uid, mode }: Stats): Promise<boolean> {
  const ownUid = process.geteuid?.();
  if (ownUid !== 0 && ownUid !== uid) return false;
  // A file that its owner may not write answers EACCES first, so its folder is asked instead.
  const place = ownUid === 0 || mode & 0o200 ? path : dirname(path);
  const code = await access(place, constants.W_OK).then(() => undefined, codeOf);
  return code !== 'EROFS' && code !== 'EPERM';
}
