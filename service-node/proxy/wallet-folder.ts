/** Wallets on disk, a file for each site. */

import { mkdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import type { Storage } from '../../sdk-ts/wallet/storage.js';
import { cannotUse } from '../common/cannot-use.js';
import { lockFolder, type Unlock } from '../common/folder-lock.js';
import { writePrivateFile } from '../common/private-file.js';
import { readSecretFile } from '../common/secret-file.js';

export async function openWalletFolder(folder: string): Promise<Storage & { close: Unlock }> {
  // Two proxies would each spend the same token, which the site could link.
  const close = await mkdir(folder, { recursive: true, mode: 0o700 })
    .then(() => lockFolder(folder, 'proxy'))
    .catch(cannotUse(`the data folder ${folder}`));
  const pathOf = (key: string): string => join(folder, `${key.replace(/^postern:/, '')}.json`);
  return {
    get: (key) =>
      readSecretFile(pathOf(key), String).catch((error: NodeJS.ErrnoException) => {
        if (error.code === 'ENOENT') return undefined;
        throw error;
      }),
    set: (key, value) => writePrivateFile(pathOf(key), value, rename),
    close,
  };
}
