/** What differs between Node and a browser. `#platform` resolves to the one that fits. */

import type { Job } from '../equix/job.js';
import type { SocketTransport } from '../net/transport.js';

export interface WorkerEvents {
  onReport(proofs: Uint8Array): void;
  onError(error: unknown): void;
}

export interface Platform {
  readAsset(url: URL, init?: RequestInit): Promise<BufferSource>;
  /** Runs the job on a thread of its own until the returned function is called. */
  startWorker(job: Job, events: WorkerEvents): () => void;
  cores(): number;
  /** Each transport has its own connections, and through Tor its own circuit. */
  createTransport(socks: string | undefined): SocketTransport;
}
