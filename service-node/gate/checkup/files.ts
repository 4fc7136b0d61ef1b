/** Checks the data folder, the secret files and the keys that sign. */

import { existsSync, type Stats } from 'node:fs';
import { access, constants, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf } from '../../../sdk-ts/errors.js';
import { loadOnion } from '../../../sdk-ts/onion/module.js';
import { Periods } from '../../../sdk-ts/onion/periods.js';
import { systemClock } from '../../common/clock.js';
import { ignoring } from '../../common/errors.js';
import { loadSecret, type Secret } from '../../common/secret.js';
import { adviceFor, canChangeMode, exposureOf } from '../../common/secret-file.js';
import { frontsIn } from '../../tor/service-folder.js';
import { metricsSecretFileIn, readSecret, secretFileIn } from '../admin/files.js';
import { destination } from '../publisher/destination.js';
import { identityFileAt } from '../publisher/identity.js';
import { requireServed } from '../publisher/served.js';
import { openSigners, type SignWith } from '../publisher/signer-provider.js';
import { type Finding, fail, ok, type Plan, warn } from './plan.js';

const GIVE_IT = "Give it to the gate's user, or choose another";

export async function checkData({ data }: Plan): Promise<Finding[]> {
  const obstacle = await obstacleToWriting(data);
  if (obstacle) return [fail(`cannot write in ${data}: ${obstacle}`, GIVE_IT)];
  const found = await statIfThere(data);
  if (!found) return [ok(`${data} will be made`)];
  if (found.uid === (process.getuid?.() ?? found.uid)) return [ok(`${data} can be written`)];
  const text = `${data} belongs to user ${found.uid}, and permissions were tested for you`;
  return [warn(text, "Run this as the gate's user")];
}

export async function checkSecrets(plan: Plan): Promise<Finding[]> {
  const { admin, data, torPasswordFile, tlsKey, publishing, secretSettings = [] } = plan;
  const listeners = admin ? [secretFileIn(data), metricsSecretFileIn(data)] : [];
  const signing = publishing && (await signingFile(publishing.signWith));
  const paths = [
    secretPath(plan),
    ...listeners,
    torPasswordFile,
    tlsKey,
    signing,
    ...secretSettings,
  ];
  const faults = await Promise.all([
    ...listeners.map(checkListenerSecret),
    ...paths.filter((path) => path !== undefined).map(checkPrivacy),
  ]).then((findings) => findings.flat());
  const own = await checkOwnSecret(plan);
  return own.level === 'ok' && faults.length > 0 ? faults : [own, ...faults];
}

/** The check of `publish` says why there is none. */
async function signingFile(signWith: SignWith): Promise<string | undefined> {
  return 'file' in signWith
    ? signWith.file
    : identityFileAt(signWith.folder).catch(() => undefined);
}

async function checkListenerSecret(path: string): Promise<Finding[]> {
  try {
    if (existsSync(path)) await readSecret(path);
    return [];
  } catch (error) {
    return [fail(messageOf(error), "Let the gate's user read it, or delete it to get a new one")];
  }
}

async function checkOwnSecret(plan: Plan): Promise<Finding> {
  const path = secretPath(plan);
  try {
    if (await existingSecret(plan)) return ok(`${path} is sound`);
  } catch (error) {
    const fix = "Let the gate's user read the right file. A new secret voids all tokens";
    return fail(`cannot use ${path}: ${messageOf(error)}`, fix);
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

/** The finding is a failure only where the gate would refuse to start. */
async function checkPrivacy(path: string): Promise<Finding[]> {
  const found = await stat(path).catch(() => undefined);
  const exposure = found && exposureOf(found);
  if (!found || !exposure) return [];
  const advice = adviceFor(path, exposure);
  if (exposure.to === 'group') return [warn(`${path} is open to its group`, advice)];
  const fault = `${path} is open to other users`;
  return (await canChangeMode(path, found))
    ? [warn(`${fault}, until a gate that runs as you tightens it`, advice)]
    : [fail(`${fault}, and the gate cannot tighten it`, advice)];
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
  return stat(path).catch(ignoring('ENOENT', 'ENOTDIR'));
}

/** Throws what the gate would at its start. No directory is contacted. */
export async function checkPublishing({ publishing, onion: hasOwnTor }: Plan): Promise<Finding[]> {
  if (!publishing) return [];
  const { directories, signWith, served, socks, periodMinutes } = publishing;
  if (!hasOwnTor) for (const url of directories) destination(url, socks, AbortSignal.abort());
  if ('folder' in signWith && signWith.folder === served?.ownKeys) {
    const isNew = !existsSync(join(signWith.folder, 'hs_ed25519_secret_key'));
    const isBackend = (await frontsIn(signWith.folder)).length > 0;
    if (isNew && !isBackend) return [ok('the gate will sign with the key that its tor makes')];
  }
  const onion = await loadOnion();
  const { minutes } = new Periods(onion, periodMinutes);
  const signers = await openSigners(onion, signWith, minutes);
  await requireServed(signers.address, served);
  if ((await signers.lastsUntil()) > systemClock()) {
    return [ok(`the gate can sign for ${signers.address}`)];
  }
  return [fail(`the signers for ${signers.address} have run out`, 'Run postern certify')];
}
