import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { withLock } from '../lib/lock.js';

/** @param {string} folder */
const unfinishedMark = (folder) => `${folder}.unfinished`;

/** @param {string} folder */
export function isInstalled(folder) {
  return existsSync(folder) && !existsSync(unfinishedMark(folder));
}

/**
 * Has `install` fill `folder`, unless that was done before. A conda environment cannot be renamed
 * into place, so a mark beside the folder tells a killed install from a finished one.
 * @param {string} folder
 * @param {() => Promise<void>} install
 */
export async function installOnce(folder, install) {
  if (isInstalled(folder)) return;
  await withLock(`${folder}.lock`, async () => {
    if (isInstalled(folder)) return;
    const clear = () => rmSync(folder, { recursive: true, force: true });
    writeFileSync(unfinishedMark(folder), '');
    clear();
    try {
      await install();
    } catch (error) {
      clear();
      rmSync(unfinishedMark(folder));
      throw error;
    }
    rmSync(unfinishedMark(folder));
  });
}
