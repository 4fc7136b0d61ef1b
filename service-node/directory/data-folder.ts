import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../sdk-ts/errors.js';
import { loadSecret, type Secret } from '../issuer/secret.js';
import { lockFolder, type Unlock } from '../store/folder-lock.js';

/** Locks a directory's folder, and opens the secret for its quotes and the store called `name`. */
export async function openDataFolder<Store>(
  folder: string,
  name: string,
  openStore: (path: string) => Promise<Store>,
): Promise<{ secret: Secret; store: Store; unlock: Unlock }> {
  const cannotUse = (what: string) => (cause: unknown) => {
    throw new Error(`cannot use ${what}: ${messageOf(cause)}`, { cause });
  };
  const [secretFile, storeFile] = [join(folder, 'quote-secret'), join(folder, name)];
  const unlock = await mkdir(folder, { recursive: true, mode: 0o700 })
    .then(() => lockFolder(folder, 'directory'))
    .catch(cannotUse(`the data folder ${folder}`));
  try {
    return {
      secret: await loadSecret(secretFile).catch(cannotUse(`the secret file ${secretFile}`)),
      store: await openStore(storeFile).catch(cannotUse(`the store ${storeFile}`)),
      unlock,
    };
  } catch (error) {
    await unlock();
    throw error;
  }
}
