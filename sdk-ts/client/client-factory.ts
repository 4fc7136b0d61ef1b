/** Builds the clients of one site for the SDK and the commands, each on a circuit of its own. */

import { platform } from '#platform';
import { lazy, untilAborted } from '../common/async.js';
import { invalid } from '../errors.js';
import type { DirectoryGuard } from '../lookup/directory-guard.js';
import type { AttestationOptions } from '../net/directory-url.js';
import { download } from '../net/retries.js';
import type { SocketTransport } from '../net/transport.js';
import { issuerRouteFor, type RouteOptions } from '../relay/route.js';
import type { Storage } from '../wallet/storage.js';
import { isOnion } from '../wire/names.js';
import type { KeyGuard } from './issuance.js';
import { SiteClient } from './site-client.js';

export interface KeyCheckOptions extends AttestationOptions {
  /** Directories that hold the site's key commitments. No token is used under a key that they contradict. */
  directories?: readonly (string | URL)[] | undefined;
  /** The length of Tor's time period, for those lookups: 1440, except on a test network. */
  periodMinutes?: number | undefined;
}

interface ClientFactoryOptions extends RouteOptions, KeyCheckOptions {
  origin: string | URL;
  socks?: string | undefined;
  storage: Storage;
}

export class ClientFactory {
  /** For the visitor's own requests. */
  readonly client: SiteClient;
  readonly #options: ClientFactoryOptions;
  /** Loaded on first use, so that a client without directories never loads PIR. */
  readonly #loadGuard: (() => Promise<DirectoryGuard>) | undefined;

  constructor(options: ClientFactoryOptions) {
    const { directories } = options;
    this.#options = options;
    if (directories !== undefined) {
      this.#loadGuard = lazy(async () => {
        const { DirectoryGuard } = await download(
          'a script',
          () => import('../lookup/directory-guard.js'),
        );
        const deps = { site: this.client.site, createTransport: this.#createTransport };
        return DirectoryGuard.open({ ...options, ...deps, directories });
      });
    }
    this.client = this.connect();
    if (directories !== undefined && !isOnion(this.client.site)) {
      throw invalid('directories hold the keys of onion sites only');
    }
  }

  connect(): SiteClient {
    const load = this.#loadGuard;
    const guard: KeyGuard | undefined = load && {
      beforeSpending: async (keys) => (await load()).beforeSpending(keys),
      beforeIssuance: async (key) => (await load()).beforeIssuance(key),
    };
    return new SiteClient({
      ...this.#options,
      transport: this.#createTransport(),
      newCircuit: this.#createTransport,
      issuerRoute: issuerRouteFor(this.#options, this.#createTransport),
      guard,
    });
  }

  /** Call it at the start of each of the user's calls. The commitments are read again when due. */
  async noteUse(signal?: RequestInit['signal']): Promise<void> {
    if (this.#loadGuard) (await untilAborted(this.#loadGuard(), signal)).noteUse();
  }

  readonly #createTransport = (): SocketTransport => platform.createTransport(this.#options.socks);
}
