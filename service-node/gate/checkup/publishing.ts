import { loadOnion } from '../../../sdk-ts/onion/module.js';
import { Periods } from '../../../sdk-ts/onion/periods.js';
import { systemClock } from '../../common/clock.js';
import { destination } from '../publisher/destination.js';
import { signersFromFile, signersFromKey } from '../publisher/signer-provider.js';
import { type Finding, fail, ok } from './finding.js';
import type { Plan } from './plan.js';

/** Throws what the gate would at its start. No directory is contacted. */
export async function checkPublishing({ publishing, onion: hasOwnTor }: Plan): Promise<Finding[]> {
  if (!publishing) return [];
  const { directories, signWith, socks, periodMinutes } = publishing;
  if (!hasOwnTor) for (const url of directories) destination(url, socks, AbortSignal.abort());
  const onion = await loadOnion();
  const { minutes } = new Periods(onion, periodMinutes);
  const signers =
    'folder' in signWith
      ? await signersFromKey(onion, signWith.folder, minutes)
      : await signersFromFile(onion, signWith.file, minutes);
  if ((await signers.lastsUntil()) > systemClock()) {
    return [ok(`the gate can sign for ${signers.address}`)];
  }
  return [fail(`the signers for ${signers.address} have run out`, 'Run postern certify')];
}
