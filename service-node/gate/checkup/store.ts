/** Checks the store of spent tokens, without writing to it. */

import { access, constants, copyFile, mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../../sdk-ts/errors.js';
import { NewerFormatError } from '../../common/errors.js';
import { openFile, storeIdOf } from '../store/open.js';
import { RedisConnection, Rejection, warningAbout } from '../store/redis-connection.js';
import { keysFor, SCRIPTS } from '../store/redis-scripts.js';
import { parseRedisUrl, type RedisAddress } from '../store/redis-url.js';
import { existingSecret, obstacleToWriting, statIfThere } from './files.js';
import { type Finding, fail, ok, type Plan, skip, warn } from './plan.js';

const NEWER = 'Install the Postern that wrote it';

export async function checkStore(plan: Plan): Promise<Finding[]> {
  // Other checks report what is wrong with the secret or the folder.
  const secret = await existingSecret(plan).catch(() => undefined);
  if (plan.store !== undefined) {
    return [await checkRedis(parseRedisUrl(plan.store), secret && storeIdOf(secret))];
  }
  if (await obstacleToWriting(plan.data)) return [skip('it would be in the data folder')];
  const path = join(plan.data, 'spent.mdb');
  if (await statIfThere(path)) return [await checkFile(path)];
  if (!secret) return [ok(`${path} will be made`)];
  const text = `${path} is missing, so the gate will void any tokens of this secret`;
  return [warn(text, 'If you are moving a gate, bring its whole data folder')];
}

/** It reads a copy: to open the file itself would write a lock file, and hold up a running gate. */
async function checkFile(path: string): Promise<Finding> {
  try {
    for (const file of [path, `${path}-lock`]) {
      if (await statIfThere(file)) await access(file, constants.R_OK | constants.W_OK);
    }
  } catch (error) {
    return fail(`cannot use ${path}: ${messageOf(error)}`, "Give it to the gate's user");
  }
  let folder: string | undefined;
  try {
    folder = await mkdtemp(join(tmpdir(), 'postern-'));
    return await checkCopy(path, join(folder, 'spent.mdb'));
  } catch (error) {
    return skip(`cannot copy ${path} to read it: ${messageOf(error)}. Set TMPDIR`);
  } finally {
    if (folder) await rm(folder, { recursive: true, force: true });
  }
}

async function checkCopy(path: string, copy: string): Promise<Finding> {
  const before = await stat(path);
  await copyFile(path, copy, constants.COPYFILE_FICLONE);
  const mayBeTorn = (await stat(path)).mtimeMs !== before.mtimeMs;
  try {
    await (await openFile(copy)).close();
    return ok(`${path} is sound`);
  } catch (error) {
    if (mayBeTorn) return skip(`a gate is writing to ${path}, and read it through at its start`);
    const text = `cannot use ${path}: ${messageOf(error)}`;
    return error instanceof NewerFormatError ? fail(text, NEWER) : { level: 'fail', text };
  }
}

async function checkRedis(address: RedisAddress, id = ''): Promise<Finding> {
  const { name } = address;
  const connection = new RedisConnection(address);
  try {
    await connection.open();
    // The one script that writes nothing. Like the others, it refuses a newer format.
    const keys = keysFor(id);
    await connection.call('EVAL', SCRIPTS.read, keys.length, ...keys, connection.deadline, '');
    if (await isReplica(connection)) {
      return fail(`${name} is a replica, which takes no writes`, 'Name the primary in --store');
    }
    const warning = await warningAbout(connection);
    if (warning === undefined) return ok(`${name} answers, and keeps spent tokens on disk`);
    return { level: warning.isUnsafe ? 'fail' : 'warn', text: `${name} ${warning.text}` };
  } catch (error) {
    const text = `cannot use ${name}: ${messageOf(error)}`;
    if (!(error instanceof Rejection)) return fail(text, 'Start it, or correct --store');
    if (error.code === 'FORMAT') return fail(text, NEWER);
    return fail(text, "Correct the user and password in --store, or that user's rights");
  } finally {
    connection.end(new Error('the check is over'));
  }
}

async function isReplica(connection: RedisConnection): Promise<boolean> {
  // A gate's user need not be allowed to ask.
  const role = await connection.call('ROLE').catch(() => []);
  return (role as unknown[])[0] === 'slave';
}
