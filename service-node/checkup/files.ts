import type { Stats } from 'node:fs';
import { access, constants, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf } from '../../sdk-ts/errors.js';
import { secretFileIn } from '../admin/files.js';
import { loadSecret, type Secret } from '../issuer/secret.js';
import { type Finding, fail, ok, warn } from './finding.js';
import type { Plan } from './plan.js';

const GIVE_IT = "Give it to the gate's user, or choose another";

export async function checkData({ data }: Plan): Promise<Finding[]> {
  const obstacle = await obstacleToWriting(data);
  if (obstacle) return [fail(`cannot write in ${data}: ${obstacle}`, GIVE_IT)];
  const found = await statIfThere(data);
  if (!found) return [ok(`${data} will be made`)];
  if (found.uid === (process.getuid?.() ?? found.uid)) return [ok(`${data} can be written`)];
  const doubt = `${data} belongs to user ${found.uid}, and permissions were tested for you`;
  return [warn(doubt, "Run this as the gate's user")];
}

export async function checkSecrets(plan: Plan): Promise<Finding[]> {
  const others = [
    plan.admin && secretFileIn(plan.data),
    plan.torPasswordFile,
    plan.publishing && 'file' in plan.publishing.signWith && plan.publishing.signWith.file,
  ].filter((path) => typeof path === 'string');
  const exposed = (await Promise.all([secretPath(plan), ...others].map(exposure))).flat();
  const own = await checkOwnSecret(plan);
  return own.level === 'ok' && exposed.length > 0 ? exposed : [own, ...exposed];
}

async function checkOwnSecret(plan: Plan): Promise<Finding> {
  const path = secretPath(plan);
  try {
    if (await existingSecret(plan)) return ok(`${path} is sound`);
  } catch (error) {
    const mend = "Let the gate's user read the right file. A new secret voids all tokens";
    return fail(`cannot use ${path}: ${messageOf(error)}`, mend);
  }
  const obstacle = await obstacleToWriting(dirname(path));
  if (obstacle) return fail(`cannot make ${path}: ${obstacle}`, GIVE_IT);
  if (plan.store === undefined) return ok(`${path} will be made`);
  return warn(`${path} will be made`, "If this is a replica, copy the other gates' secret there");
}

function secretPath({ data, secretFile }: Plan): string {
  return secretFile ?? join(data, 'secret');
}

export async function existingSecret(plan: Plan): Promise<Secret | undefined> {
  return (await statIfThere(secretPath(plan))) && loadSecret(secretPath(plan));
}

/** The group is let off with a warning, since it may hold only the gate. */
async function exposure(path: string): Promise<Finding[]> {
  const mode = (await stat(path).catch(() => undefined))?.mode ?? 0;
  if (mode & 0o006) return [fail(`${path} is open to other users`, `Run: chmod 600 ${path}`)];
  return mode & 0o060 ? [warn(`${path} is open to its group`, `Run: chmod 600 ${path}`)] : [];
}

/** Why this user could neither write in a folder nor make it. */
export async function obstacleToWriting(folder: string): Promise<string | undefined> {
  try {
    const found = await statIfThere(folder);
    if (!found) return await obstacleToWriting(dirname(folder));
    if (!found.isDirectory()) return `${folder} is not a folder`;
    await access(folder, constants.W_OK | constants.X_OK);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export function statIfThere(path: string): Promise<Stats | undefined> {
  return stat(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT' || error.code === 'ENOTDIR') return undefined;
    throw error;
  });
}
