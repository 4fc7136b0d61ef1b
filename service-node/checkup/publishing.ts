import { loadOnion } from '../../sdk-ts/onion/module.js';
import { Periods } from '../../sdk-ts/onion/periods.js';
import { destination } from '../publisher/destination.js';
import { signersFromFile, signersFromKey } from '../publisher/signer-source.js';
import { type Finding, ok } from './finding.js';
import type { Plan } from './plan.js';

/** Throws what the gate would at its start. No directory is contacted. */
export async function checkPublishing({ publishing, onion: hasOwnTor }: Plan): Promise<Finding[]> {
  if (!publishing) return [];
  const { directories, signWith, socks, periodMinutes } = publishing;
  if (!hasOwnTor) for (const url of directories) destination(url, socks, AbortSignal.abort());
  const onion = await loadOnion();
  const { minutes } = new Periods(onion, periodMinutes);
  if ('folder' in signWith) await signersFromKey(onion, signWith.folder, minutes);
  else await signersFromFile(onion, signWith.file, minutes);
  return [ok(`${'folder' in signWith ? signWith.folder : signWith.file} can be used for signing`)];
}
