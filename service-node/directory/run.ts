/** Opens the kind of directory that the flags ask for, and loads no code of the others. */

import type { AttestationOptions } from '../../sdk-ts/lookup/attestation-policy.js';
import {
  type Directory as DirectoryUrl,
  parseDirectory,
} from '../../sdk-ts/lookup/directory-url.js';
import type { Log } from '../common/log.js';
import { usageError } from '../gate/settings/sources.js';
import type { Directory } from './directory.js';
import type { AttestedEnclave } from './enclave/attested.js';
import type { DirectorySettings } from './settings.js';

export interface KindFlags extends AttestationOptions {
  ring?: string;
  member?: DirectoryUrl;
  socks?: string;
  enclave?: string;
  collateral?: string;
}

type Settings = KindFlags & DirectorySettings & { capacity: number; price: number };
type Server = Pick<Directory, 'handle' | 'close'> & Partial<Pick<Directory, 'publish'>>;

const NEEDS = [
  ['ring', 'member'],
  ['member', 'ring'],
  ['socks', 'ring'],
  ['collateral', 'enclave'],
] as const;

export function checkKindFlags(flags: KindFlags, hasMirror: boolean): void {
  for (const [flag, other] of NEEDS) {
    if (flags[flag] !== undefined && flags[other] === undefined) {
      throw usageError(`--${flag} needs --${other}`);
    }
  }
  if (flags.member && flags.member.kind !== 'ring') {
    throw usageError('--member must end in #ring=KEY, as postern ring sign printed it');
  }
  if (hasMirror && flags.enclave !== undefined && flags.ring === undefined) {
    throw usageError('--mirror would show the host the records that --enclave hides from it');
  }
}

/** `lost` aborts if its enclave ends. */
export async function openKind(
  settings: Settings,
  log: Log,
): Promise<Server & { lost: AbortSignal }> {
  const { data, enclave: command, collateral } = settings;
  if (command === undefined) {
    return { ...(await openReadable(settings, log)), lost: new AbortController().signal };
  }
  // This also makes the folder, where a simulated enclave may keep its key.
  const clock = await (await import('./data-folder.js')).maskedClockIn(data);
  const { startEnclave } = await import('./enclave/attested.js');
  const enclave = await startEnclave({ command, collateral, clock, log });
  try {
    const server: Server = settings.member
      ? await openReadable(settings, log, enclave)
      : await (await import('./enclave/directory.js')).openSealedDirectory(settings, enclave, log);
    const close = (): Promise<void> => server.close().finally(() => enclave.program.close());
    return { ...server, close, lost: enclave.program.lost };
  } catch (error) {
    await enclave.program.close();
    throw error;
  }
}

async function openReadable(
  settings: Settings,
  log: Log,
  enclave?: AttestedEnclave,
): Promise<Directory> {
  const { ring: file, socks, capacity } = settings;
  const member = settings.member && parseDirectory(settings.member.url, settings);
  const { openDirectory } = await import('./directory.js');
  if (file === undefined || member?.kind !== 'ring') return openDirectory(settings, log);
  const { prepareMember } = await import('./ring/member.js');
  const clock = await (await import('./data-folder.js')).maskedClockIn(settings.data);
  const parts = { file, member, socks, capacity, enclave, log, clock };
  return openDirectory(settings, log, clock, await prepareMember(parts));
}
