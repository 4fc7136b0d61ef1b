/** Makes a publisher from an operator's settings. Only a gate that publishes loads this. */

import type { AttestationOptions } from '../../../sdk-ts/net/directory-url.js';
import { loadOnion } from '../../../sdk-ts/onion/module.js';
import { Periods } from '../../../sdk-ts/onion/periods.js';
import { type Clock, systemClock } from '../../common/clock.js';
import type { Log } from '../../common/log.js';
import { attestationIn } from '../../common/values.js';
import { TorControl } from '../../tor/control.js';
import type { ControlAddress } from '../../tor/credentials.js';
import { fetchDescriptor } from '../../tor/fetch-descriptor.js';
import { hasDescriptorHook, ownDescriptors, unlessRefused } from '../../tor/hooks.js';
import type { GivenSettings } from '../settings/schema.js';
import { type FetchDescriptor, type KeySource, Publisher } from './publisher.js';
import { requireServed, type Served } from './served.js';
import { openSigners, type SignWith } from './signer-provider.js';

export interface PublisherSettings extends AttestationOptions {
  directories: readonly (string | URL)[];
  signWith: SignWith;
  served?: Served;
  socks?: string | undefined;
  torControl?: ControlAddress | undefined;
  periodMinutes?: number | undefined;
}

export type TorAccess = Pick<PublisherSettings, 'socks' | 'torControl'> & { onionKeys?: string };

/** Undefined if the gate is not to publish. What is set wins over what `tor` offers. */
export function publishingSettings(
  given: GivenSettings,
  tor: TorAccess = {},
): PublisherSettings | undefined {
  const { publishTo: directories = [], signers: file, periodMinutes } = given;
  const { onionKeys: folder = tor.onionKeys, socks = tor.socks } = given;
  const signWith = file === undefined ? folder !== undefined && { folder } : { file };
  if (directories.length === 0 || !signWith) return undefined;
  const served = { site: given.site, ownKeys: tor.onionKeys, onionAddress: given.onionAddress };
  const access = { socks, torControl: tor.torControl };
  return { directories, signWith, served, ...access, periodMinutes, ...attestationIn(given) };
}

/** It sends nothing until it is started or told to. */
export async function openPublisher(
  settings: PublisherSettings,
  keys: KeySource,
  log: Log,
  clock: Clock = systemClock,
): Promise<Publisher> {
  const { directories, signWith, served, socks, torControl, periodMinutes, ...attestation } =
    settings;
  const onion = await loadOnion();
  const periods = new Periods(onion, periodMinutes);
  const signers = await openSigners(onion, signWith, periods.minutes);
  await requireServed(signers.address, served);
  const fetchDescriptor = torControl && fetchThrough(torControl);
  const deps = { onion, periods, signers, keys, directories, socks, fetchDescriptor, log, clock };
  return new Publisher({ ...deps, attestation });
}

/**
 * With stock tor this asks the network, as a client would: for half of each period, the copy that
 * it would hand over itself is the previous period's. A connection for each fetch outlives any restart of tor.
 */
function fetchThrough(torControl: ControlAddress): FetchDescriptor {
  return async (address, signal) => {
    const control = await TorControl.connect({ address: torControl, signal });
    try {
      // An Onionbalance backend does not make the front's descriptor, so even a patched tor asks.
      const own =
        (await hasDescriptorHook(control)) &&
        (await ownDescriptors(control, address).catch(unlessRefused));
      if (own) return own;
      const text = await fetchDescriptor(control, address);
      if (text === undefined) throw new Error('no relay has given it yet');
      return text;
    } finally {
      control.close();
    }
  };
}
