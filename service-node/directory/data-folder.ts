import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { loadEquix } from '../../sdk-ts/equix/verifier.js';
import { type Clock, MaskedClock } from '../common/clock.js';
import { cannotUse } from '../common/errors.js';
import { lockFolder } from '../common/folder-lock.js';
import { Cleanup } from '../common/lifecycle.js';
import { Quotes } from '../common/quotes.js';
import { loadSecret, type Secret } from '../common/secret.js';

/** Locks a directory's folder, and opens the store called `name`. The quotes use its secret. */
export async function openDataFolder<Store extends { close(): Promise<void> }>(
  folder: string,
  name: string,
  openStore: (path: string) => Promise<Store>,
  clock: Clock,
): Promise<{ quotes: Quotes; store: Store; cleanup: Cleanup }> {
  const [path, cleanup] = [join(folder, name), new Cleanup()];
  const quotes = new Quotes({ equix: await loadEquix(), secret: await secretIn(folder), clock });
  cleanup.defer(await lockFolder(folder, 'directory'));
  const store = await openStore(path)
    .catch(cannotUse(`the store ${path}`))
    .catch(cleanup.fail);
  return { quotes, store: cleanup.use(store), cleanup };
}

/** Drops expired records now and then, and once more before the store is closed. */
export function keepSweeping(records: { sweep(): Promise<void> }, cleanup: Cleanup): void {
  // A failure is logged where it happens, and the next round tries again.
  const sweep = (): Promise<void> => records.sweep().catch(() => {});
  cleanup.defer(sweep);
  cleanup.every(15_000, sweep);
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
