import { platform } from '#platform';
import { openRoute, type ViaOptions } from '../relay/route.js';
import { type LookupSettings, lookUp } from './lookup.js';
import type { LookupResult } from './result.js';

export type { AttestationOptions, TcbStatus } from '../net/directory-url.js';
export type {
  DirectoryReport,
  FoundDescriptor,
  IntroductionPoint,
  LookupResult,
  ProofOfWork,
  ServerReport,
  TokenKey,
} from './result.js';

export interface LookupOptions extends LookupSettings, ViaOptions {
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
export async function lookup(address: string, options: LookupOptions): Promise<LookupResult> {
  const route = openRoute({ ...options }, () => platform.createTransport(options.socks));
  return (await lookUp(address, options, route)).result;
}
