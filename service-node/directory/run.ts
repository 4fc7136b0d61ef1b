/** Runs a directory until it is stopped. The code for rings and enclaves is loaded on demand. */

import { anySignal } from '../../sdk-ts/common/async.js';
import { invalid } from '../../sdk-ts/errors.js';
import type { Address } from '../../sdk-ts/net/address.js';
import {
  type AttestationOptions,
  type Directory as DirectoryUrl,
  parseDirectory,
} from '../../sdk-ts/net/directory-url.js';
import { loadOnion } from '../../sdk-ts/onion/module.js';
import type { Endpoint } from '../common/http/endpoint.js';
import { listen } from '../common/http/listener.js';
import { Cleanup, stopSignal, untilStopped } from '../common/lifecycle.js';
import { type Log, say, throttled } from '../common/log.js';
import { parseTextFile } from '../common/text-file.js';
import { maskedClockIn } from './data-folder.js';
import { type Directory, openDirectory } from './directory.js';
import type { AttestedEnclave } from './enclave/attested.js';
import { refreshMsFor, runMirror } from './mirror.js';
import { parseAddressList } from './reservations.js';

export interface DirectoryFlags extends AttestationOptions {
  listen: Address;
  proxyProtocol?: boolean;
  data: string;
  capacity: number;
  price: number;
  periodMinutes: number;
  mirror?: string;
  torControl?: Endpoint;
  ring?: string;
  member?: DirectoryUrl;
  socks?: string;
  enclave?: string;
  collateral?: string;
}

const MAX_LIST_BYTES = 4 * 1024 * 1024;
const NEEDS = [
  ['ring', 'member'],
  ['member', 'ring'],
  ['socks', 'ring'],
  ['collateral', 'enclave'],
] as const;

export async function runDirectory(flags: DirectoryFlags): Promise<void> {
  checkTogether(flags);
  const { torControl, capacity, periodMinutes, enclave: command, collateral } = flags;
  const listed = await readMirrorList(flags);
  const [log, cleanup] = [throttled(say), new Cleanup()];
  try {
    let enclave: AttestedEnclave | undefined;
    if (command !== undefined) {
      // This also makes the folder, where a simulated enclave may keep its key.
      const clock = await maskedClockIn(flags.data);
      const { startEnclave } = await import('./enclave/attested.js');
      enclave = await startEnclave({ command, collateral, clock, log });
      cleanup.use(enclave.program);
    }
    const { handle, publish, notes } = cleanup.use(await open({ ...flags, listed }, log, enclave));
    // Only now, so that Ctrl-C ends a long start at once.
    const stop = anySignal(stopSignal(), enclave?.program.lost);
    const at = { ...flags.listen, proxyProtocol: flags.proxyProtocol };
    const { address } = cleanup.use(await listen(handle, { ...at, log }));
    say(`directory listening on http://${address} with room for ${capacity} records`);
    for (const note of notes ?? []) say(note);
    if (torControl && publish) {
      const mirror = { addresses: listed, torControl, directory: { publish }, log };
      await runMirror({ ...mirror, refreshMs: refreshMsFor(periodMinutes) }, stop);
    }
    await untilStopped(stop);
    enclave?.program.lost.throwIfAborted();
  } finally {
    await cleanup.run();
  }
}

function checkTogether(flags: DirectoryFlags): void {
  const { mirror, member, ring, enclave } = flags;
  if (flags.torControl && mirror === undefined)
    throw invalid('--tor-control has no use without --mirror');
  for (const [flag, other] of NEEDS) {
    if (flags[flag] !== undefined && flags[other] === undefined)
      throw invalid(`--${flag} needs --${other}`);
  }
  if (member && member.kind !== 'ring') {
    throw invalid('--member must end in #ring=KEY, as postern ring sign printed it');
  }
  if (mirror !== undefined && enclave !== undefined && ring === undefined) {
    throw invalid('--mirror would show the host the records that --enclave hides from it');
  }
}

async function readMirrorList({ mirror, torControl }: DirectoryFlags): Promise<string[]> {
  if (mirror === undefined) return [];
  const onion = await loadOnion();
  const listed = await parseTextFile(mirror, MAX_LIST_BYTES, (it) => parseAddressList(onion, it));
  if (listed.length === 0) say(`${mirror} lists no address, so no slot is reserved`);
  else if (!torControl)
    say('without --tor-control, the listed addresses have their slots but are not fetched');
  return listed;
}

async function open(
  settings: DirectoryFlags & { listed: string[] },
  log: Log,
  enclave: AttestedEnclave | undefined,
): Promise<Omit<Directory, 'publish'> & Partial<Directory>> {
  const { ring: file, socks, capacity } = settings;
  const member = settings.member && parseDirectory(settings.member.url, settings);
  if (file !== undefined && member?.kind === 'ring') {
    const { prepareMember } = await import('./ring/member.js');
    const clock = await maskedClockIn(settings.data);
    const backend = await prepareMember({ file, member, socks, capacity, enclave, log, clock });
    return openDirectory(settings, log, clock, backend);
  }
  if (enclave === undefined) return openDirectory(settings, log);
  return (await import('./enclave/directory.js')).openSealedDirectory(settings, enclave, log);
}
