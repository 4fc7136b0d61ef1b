/** How the publisher reaches a directory without showing it where the site is hosted. */

import { platform } from '#platform';
import { invalid } from '../../../sdk-ts/errors.js';
import { DirectoryClient, type Uploader } from '../../../sdk-ts/lookup/directory-client.js';
import { storeAt } from '../../../sdk-ts/lookup/publish.js';
import { type AttestationOptions, parseDirectory } from '../../../sdk-ts/net/directory-url.js';
import { type Clock, systemClock } from '../../common/clock.js';
import { isLocal } from '../../common/http/endpoint.js';

/** A directory names its own price, and must not be able to keep the gate's processor busy. */
const MAX_WORK_SECONDS = 60;

export interface Destination {
  host: string;
  /** Each call has circuits of its own, so that no connection joins two periods' keys. */
  store(key: Uint8Array, publish: (uploader: Uploader) => Promise<void>): Promise<unknown>;
}

export function destination(
  url: string | URL,
  socks: string | undefined,
  signal: AbortSignal,
  clock: Clock = systemClock,
  attestation: AttestationOptions = {},
): Destination {
  const directory = parseDirectory(url, attestation);
  // A ring's list may name any server, so each is judged by itself.
  const proxyFor = (origin: URL): string | undefined => {
    if (isLocal(origin) && isLocal(directory.origin)) return undefined;
    if (socks !== undefined) return socks;
    const message = `publishing to ${origin.host} needs --socks: only Tor hides where this site is hosted`;
    throw invalid(message);
  };
  // What is wrong is to be reported now, and a wrong proxy even if no directory needs it.
  proxyFor(directory.origin);
  platform.createTransport(socks);
  const options = { signal, clock, maxSeconds: MAX_WORK_SECONDS };
  const connect = (origin: URL): DirectoryClient =>
    new DirectoryClient(origin, platform.createTransport(proxyFor(origin)), options);
  return {
    host: directory.origin.host,
    store: (key, publish) => storeAt(directory, key, { connect, clock }, publish),
  };
}
