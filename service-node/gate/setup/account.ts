/** The user that gates run as, and what it needs in order to reach a file. */

import { realpath, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { cannot } from '../../common/errors.js';
import { type Account, outputOf, run } from './commands.js';
import { FIRST_GATE, placesOf, USER } from './layout.js';

export const READ = 0o4;
export const WRITE = 0o2;
export const EXECUTE = 0o1;

/** The numbers that systemd lends to a unit with `DynamicUser`, for as long as it runs. */
const DYNAMIC = { first: 61_184, last: 65_519 };

export async function findAccount(): Promise<Account | undefined> {
  const ask = async (flag: string): Promise<number[]> =>
    (await outputOf(['id', flag, USER]))?.match(/\d+/g)?.map(Number) ?? [];
  const [[uid], [gid], groups] = await Promise.all([ask('-u'), ask('-g'), ask('-G')]);
  if (uid === undefined || gid === undefined) return undefined;
  if (uid < DYNAMIC.first || uid > DYNAMIC.last) return { uid, gid, groups };
  throw new Error(`a running unit has ${USER} as a dynamic user. Stop it, and run this again`);
}

export async function ensureAccount(): Promise<Account> {
  const found = await findAccount();
  if (found) return found;
  const hasGroup = (await outputOf(['getent', 'group', USER])) !== undefined;
  await run([
    'useradd',
    '--system',
    hasGroup ? `--gid=${USER}` : '--user-group',
    `--home-dir=${placesOf(FIRST_GATE).data}`,
    '--no-create-home',
    '--shell=/usr/sbin/nologin',
    USER,
  ]).catch(cannot(`make the user ${USER}`));
  return ensureAccount();
}

/**
 * The further groups with which `account`, or a new user, has `rights` to `path`. It throws if no
 * group will do. What is not there, such as the socket of a site that is down, needs none.
 */
export async function groupsFor(
  path: string,
  rights: number,
  account?: Account,
): Promise<number[]> {
  const groups = new Set<number>();
  for (const start of new Set([path, await realpath(path).catch(() => path)])) {
    for (let [at, needed] = [start, rights]; at !== '/'; [at, needed] = [dirname(at), EXECUTE]) {
      const found = await stat(at).catch(() => undefined);
      const allows = (shift: number): boolean =>
        (((found?.mode ?? 0) >> shift) & needed) === needed;
      if (!found || allows(0) || (found.uid === account?.uid && allows(6))) continue;
      if (!allows(3) || found.gid === 0) {
        const mode = (found.mode & 0o777).toString(8);
        throw new Error(`${at} is closed to the user ${USER}, with mode ${mode}`);
      }
      if (!account?.groups.includes(found.gid)) groups.add(found.gid);
    }
  }
  return [...groups];
}

export async function groupName(gid: number): Promise<string> {
  return (await outputOf(['getent', 'group', String(gid)]))?.split(':')[0] ?? String(gid);
}
