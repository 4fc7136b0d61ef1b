import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../sdk-ts/errors.js';
import type { Clock } from '../common/clock.js';
import { lockFolder, type Unlock } from '../common/folder-lock.js';
import { MaskedClock } from '../common/masked-clock.js';
import { loadSecret, type Secret } from '../common/secret.js';

const cannotUse = (what: string) => (cause: unknown) => {
  throw new Error(`cannot use ${what}: ${messageOf(cause)}`, { cause });
};

/** Locks a directory's folder, and opens the secret for its quotes and the store called `name`. */
export async function openDataFolder<Store>(
  folder: string,
  name: string,
  openStore: (path: string) => Promise<Store>,
): Promise<{ secret: Secret; store: Store; unlock: Unlock }> {
  const storeFile = join(folder, name);
  const secret = await secretIn(folder);
  const unlock = await lockFolder(folder, 'directory').catch(
    cannotUse(`the data folder ${folder}`),
  );
  try {
    const store = await openStore(storeFile).catch(cannotUse(`the store ${storeFile}`));
    return { secret, store, unlock };
  } catch (error) {
    await unlock();
    throw error;
  }
}

/** The only clock that a directory of any kind uses, since an uploader can probe every expiry. */
export async function maskedClockIn(folder: string): Promise<Clock> {
  return new MaskedClock((await secretIn(folder)).derive('clock')).now;
}

/** Makes the folder and the secret if they are missing. */
async function secretIn(folder: string): Promise<Secret> {
  const file = join(folder, 'quote-secret');
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch(
    cannotUse(`the data folder ${folder}`),
  );
  return loadSecret(file).catch(cannotUse(`the secret file ${file}`));
}
