/** Puts `postern proxy` together: a SOCKS5 port in front of a patched client tor. */

import { randomInt } from 'node:crypto';
import { platform } from '#platform';
import { sleep } from '../../sdk-ts/common/async.js';
import { messageOf } from '../../sdk-ts/errors.js';
import type { CommittedLists } from '../../sdk-ts/lookup/key-status.js';
import { lookUp } from '../../sdk-ts/lookup/lookup.js';
import type { AttestationOptions } from '../../sdk-ts/net/directory-url.js';
import type { Transport } from '../../sdk-ts/net/transport.js';
import { loadOnion, type Onion, parseAddress } from '../../sdk-ts/onion/module.js';
import type { Storage } from '../../sdk-ts/wallet/storage.js';
import { isOnion, siteOf } from '../../sdk-ts/wire/names.js';
import { systemClock, systemStopwatch } from '../common/clock.js';
import { type Endpoint, isLocal } from '../common/http/endpoint.js';
import { stopSignal } from '../common/lifecycle.js';
import { type Log, say, throttled } from '../common/log.js';
import type { ControlAddress } from '../tor/credentials.js';
import { ClientTor, type ClientTorOptions } from './client-tor.js';
import { listenForSocks } from './listener.js';
import { Lookups } from './lookups.js';
import { OnionRouter } from './router.js';
import { openWalletFolder, Stock } from './stock.js';

export interface ProxySettings extends AttestationOptions {
  listen: Endpoint;
  torControl: ControlAddress;
  socks: Endpoint | undefined;
  directories: readonly URL[];
  hsdirFallback: boolean;
  uncheckedKeys: boolean;
  refreshSeconds: number;
  periodMinutes: number;
  /** The origins of the onion sites to keep tokens for. */
  earn: readonly URL[];
  /** The folder for those tokens. By default they stay in memory. */
  data?: string | undefined;
}

/** Random within this, so that earning does not follow a visit at a telltale distance. */
const TOP_UP_MS = { least: 15_000, most: 90_000 };

/** Serves until SIGINT or SIGTERM. */
export async function runProxy(settings: ProxySettings): Promise<void> {
  const folder = settings.data === undefined ? undefined : await openWalletFolder(settings.data);
  await serve(settings, folder ?? new Map()).finally(() => folder?.close());
}

async function serve(settings: ProxySettings, storage: Storage): Promise<void> {
  const { directories, hsdirFallback, refreshSeconds } = settings;
  const [log, signal] = [throttled(say), stopSignal()];
  const onion = await loadOnion();
  // We ask through our own port, so that directories and issuers get descriptors and tokens like any site.
  let ownPort = '';
  const directoryHosts = new Set<string>();
  const noteHost = ({ hostname }: URL): void => {
    const site = isOnion(hostname) && siteOf(hostname);
    if (site) directoryHosts.add(site);
  };
  directories.forEach(noteHost);
  // A ring's other members become known only from its list.
  const toDirectory = (to: URL): Transport => {
    noteHost(to);
    return platform.createTransport(isLocal(to) && directories.some(isLocal) ? undefined : ownPort);
  };

  const onFailure = (error: unknown): void =>
    log(`cannot refresh a descriptor: ${messageOf(error)}`);
  const lookups: Lookups = new Lookups({
    lookUp: (address) =>
      lookUp(address, { ...settings, signal }, { connect: toDirectory, close() {} }),
    refreshSeconds,
    stopwatch: systemStopwatch,
    onAnswer: (address, { descriptors }) =>
      void router.refresh(address, descriptors).catch(onFailure),
    onFailure,
  });
  const stocks = new Map<string, Stock>();
  for (const origin of settings.earn) {
    const site = parseAddress(onion, origin.hostname);
    const commitments = (): CommittedLists =>
      lookups.peek(site)?.result.directories.flatMap(({ tokenKeys: it }) => (it ? [it] : [])) ?? [];
    const connect = (): Transport => platform.createTransport(ownPort);
    const deps = { origin, site, storage, commitments, connect, clock: systemClock };
    stocks.set(site, new Stock({ ...deps, allowsUnchecked: settings.uncheckedKeys }));
  }

  const tor = connectOnDemand({
    address: settings.torControl,
    socks: settings.socks,
    needsDescriptorHook: directories.length > 0,
    needsIntroductionHook: stocks.size > 0,
    mayAskHsDirs: directories.length === 0,
    signal,
    dataFor: (address) => router.tokenFor(address),
    onNewIdentity: () => lookups.clear(),
  });
  const router: OnionRouter = new OnionRouter({
    tor,
    lookups: directories.length > 0 ? lookups : undefined,
    directoryHosts,
    hsdirFallback,
    stocks,
    isAddress: (name) => isAddress(onion, name),
    log,
  });

  await tor();
  const listener = await listenForSocks(settings.listen, router.route, log);
  ownPort = listener.address;
  say(`proxy listening on socks5h://${ownPort}`);
  await keepStocked(stocks, log, signal);
  await listener.close();
}

/** Connects again after tor's restart, when the next client comes. */
function connectOnDemand(options: ClientTorOptions): () => Promise<ClientTor> {
  let current: Promise<ClientTor> | undefined;
  const forget = (): void => {
    current = undefined;
  };
  return () => {
    if (current === undefined) {
      current = ClientTor.connect(options);
      current.then(({ control }) => control.onEnd(forget), forget);
    }
    return current;
  };
}

async function keepStocked(
  stocks: ReadonlyMap<string, Stock>,
  log: Log,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    for (const [site, stock] of stocks) {
      try {
        const earned = await stock.topUp(signal);
        if (earned > 0) log(`earned ${earned} tokens for ${site}`);
      } catch (error) {
        if (!signal.aborted) log(`cannot earn tokens for ${site}: ${messageOf(error)}`);
      }
    }
    await sleep(randomInt(TOP_UP_MS.least, TOP_UP_MS.most), signal);
  }
}

function isAddress(onion: Onion, name: string): boolean {
  try {
    onion.parseAddress(name);
    return true;
  } catch {
    return false;
  }
}
