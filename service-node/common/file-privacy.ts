/** Who may have access to a file that holds a secret. */

import type { Stats } from 'node:fs';
import { access, constants } from 'node:fs/promises';
import { dirname } from 'node:path';

export interface Exposure {
  /** `group` alone is tolerated if it cannot be mended, since the group may hold only us. */
  to: 'others' | 'group';
  /** The mode that ends it. */
  mode: number;
}

const GROUP = 0o060;
const OTHERS = 0o006;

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
  const isFrozen = (place: string): Promise<boolean> =>
    access(place, constants.W_OK).then(
      () => false,
      ({ code }: NodeJS.ErrnoException) => code === 'EROFS' || code === 'EPERM',
    );
  // A file that its owner may not write answers EACCES first, so its folder is asked too.
  const isWritable = ownUid === 0 || mode & 0o200;
  return !(await isFrozen(isWritable ? path : dirname(path)));
}
