/** Another member, as this one reaches it. */

import { platform } from '#platform';
import { messageOf, PosternError } from '../../../sdk-ts/errors.js';
import { DirectoryClient } from '../../../sdk-ts/lookup/directory-client.js';
import type { AttestationPolicy } from '../../../sdk-ts/net/directory-url.js';
import { type EnclaveRequirements, epochAt } from '../../../sdk-ts/wire/enclave.js';
import type { Clock } from '../../common/clock.js';
import { isLocal } from '../../common/http/endpoint.js';
import type { Log } from '../../common/log.js';

export interface PeerSettings {
  socks: string | undefined;
  /** If the ring requires enclaves. */
  required: EnclaveRequirements | undefined;
  attestationPolicy: AttestationPolicy;
  signal: AbortSignal;
  clock: Clock;
  log: Log;
}

/** A peer behind a gate names its own price. */
const MAX_WORK_SECONDS = 60;

export class Peer {
  readonly url: string;
  readonly client: DirectoryClient;
  readonly #settings: PeerSettings;
  #attestedIn: number | undefined;
  /** The kind of error that the last visit met. Its words are partly the peer's, and may differ each time. */
  #trouble: string | undefined;

  constructor(url: string, settings: PeerSettings) {
    const { socks, signal, clock } = settings;
    const transport = platform.createTransport(isLocal(new URL(url)) ? undefined : socks);
    this.url = url;
    this.client = new DirectoryClient(url, transport, {
      signal,
      clock,
      maxSeconds: MAX_WORK_SECONDS,
    });
    this.#settings = settings;
  }

  /** Runs `task` if the peer is attested as the ring requires. Logs each change in its trouble. */
  async visit(task: () => Promise<void>): Promise<void> {
    const { signal, log } = this.#settings;
    try {
      await this.#attest();
      await task();
      if (this.#trouble) log(`keeping up with ${this.url} again`);
      this.#trouble = undefined;
    } catch (error) {
      const trouble = error instanceof PosternError ? error.code : 'other';
      if (trouble !== this.#trouble && !signal.aborted) {
        log(`cannot keep up with ${this.url}: ${messageOf(error)}`);
      }
      this.#trouble = trouble;
    }
  }

  async #attest(): Promise<void> {
    const { required, attestationPolicy, clock } = this.#settings;
    const epoch = epochAt(clock());
    // After trouble it may have come back as another program.
    if (required === undefined || (this.#attestedIn === epoch && this.#trouble === undefined))
      return;
    const { openChannel } = await import('../../../sdk-ts/lookup/enclave/channel.js');
    await openChannel({ client: this.client, required, attestationPolicy, clock });
    this.#attestedIn = epoch;
  }
}
