import { existsSync } from 'node:fs';
import type { Log } from '../../common/log.js';
import { createSecretFile } from '../../common/secret.js';
import type { FileKeeper } from './file-keeper.js';
import { metricsSecretFileIn, readSecret, secretFileIn } from './files.js';

/** The admin listener's. One that cannot be saved yet is missing, and so opens nothing. */
export interface Secrets {
  admin?: string;
  metrics?: string;
}

/** Throws if a file is there and unfit, but not if one cannot be made: the result gains it later. */
export async function loadSecrets(data: string, keeper: FileKeeper, log: Log): Promise<Secrets> {
  const secrets: Secrets = {};
  const files = [
    ['admin', secretFileIn(data)],
    ['metrics', metricsSecretFileIn(data)],
  ] as const;
  for (const [name, path] of files) {
    if (existsSync(path)) secrets[name] = await readSecret(path, log);
    await keeper.add(path, async () => {
      secrets[name] ??= await createSecretFile(path).then(() => readSecret(path, log));
    });
  }
  return secrets;
}
