import { platform } from '#platform';
import { type LookupSettings, lookUp } from './look-up.js';
import type { LookupResult } from './result.js';

export type * from './result.js';

export interface LookupOptions extends LookupSettings {
  /** Node only: Tor's SOCKS port as `HOST:PORT`. A directory at an onion address needs it. */
  socks?: string | undefined;
}

/**
 * Finds an onion service's descriptor and token keys, without telling the directories which.
 * An address that is not published is a result, not an error. It fails only if no directory answers.
 *
 * A directory can damage chosen records and watch what follows, so do not retry, or ask elsewhere,
 * because of the result.
 */
export function lookup(address: string, options: LookupOptions): Promise<LookupResult> {
  return lookUp(address, options, () => platform.createTransport(options.socks));
}
