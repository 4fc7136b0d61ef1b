/** The way that one lookup or one batch of tokens takes: straight there, or through relays. */

import type { OpenIssuerRoute } from '../client/issuance.js';
import { anySignal, lazy } from '../common/async.js';
import type { ProveOptions } from '../equix/prove.js';
import { invalid, PosternError } from '../errors.js';
import type { Route, SocketTransport } from '../net/transport.js';
import type { Storage } from '../wallet/storage.js';
import { Wallet } from '../wallet/wallet.js';
import { type StorageOption, storageFrom } from '../wallet/web-storage.js';
import { MAX_WORK_SECONDS } from '../wire/work.js';
import type { TakeToken } from './link-payment.js';
import { parseVia } from './via.js';

export interface ViaOptions {
  /** Relays to go through, as `http://ENTRY.onion/#relays=KEY`. */
  via?: string | URL | undefined;
  /** Holds tokens of the entry's own site, which then pay it in place of work. */
  viaTokens?: StorageOption | undefined;
}

export type RouteOptions = ViaOptions &
  Omit<ProveOptions, 'maxSeconds'> & {
    maxSeconds?: number | undefined;
    /** In place of `viaTokens`. */
    takeToken?: TakeToken | undefined;
  };

/** Nothing is sent, and none of the relays' code is loaded, before the first request. */
export function openRoute(options: RouteOptions, createTransport: () => SocketTransport): Route {
  if (options.via === undefined) return directRoute(createTransport);
  const { viaTokens, onProgress, maxSeconds = MAX_WORK_SECONDS } = options;
  const closed = new AbortController();
  const clientOptions = {
    via: parseVia(options.via),
    carrier: createTransport(),
    signal: anySignal(closed.signal, options.signal),
    maxSeconds,
    // Work that pays the entry does not count towards the caller's progress.
    onProgress: () => onProgress?.({ fraction: 0, secondsLeft: undefined }),
    takeToken: options.takeToken ?? (viaTokens && tokensIn(storageFrom(viaTokens))),
  };
  const relayClient = lazy(async () =>
    (await import('./relay-client.js')).RelayClient.start(clientOptions),
  );
  return {
    connect(origin, hidden) {
      const transport = lazy(async () => (await relayClient()).transportTo(origin, hidden));
      return {
        followsRedirects: false,
        hasOwnCookies: true,
        send: async (url, init) => (await transport()).send(url, init),
      };
    },
    reaches: async (origin) => (await relayClient()).reaches(origin),
    close: () => closed.abort(new PosternError('network', 'the route is closed')),
  };
}

/** With relays, a route of its own for each batch of tokens. A wrong `via` is an error at once. */
export function issuerRouteFor(
  options: RouteOptions,
  createTransport: () => SocketTransport,
): OpenIssuerRoute | undefined {
  if (options.via === undefined) return undefined;
  parseVia(options.via);
  return ({ signal, onProgress }) => openRoute({ ...options, signal, onProgress }, createTransport);
}

function directRoute(createTransport: () => SocketTransport): Route {
  return {
    connect(_origin, hidden) {
      if (hidden === undefined) return createTransport();
      throw invalid('a hidden directory can be reached only via relays');
    },
    reaches: async () => true,
    close() {},
  };
}

function tokensIn(storage: Storage): TakeToken {
  return async (site) => {
    const wallet = new Wallet(site, storage);
    return wallet.take((await wallet.holdings()).map(({ key }) => key));
  };
}
