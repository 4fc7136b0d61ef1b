/** A gate with a new secret, a store of its own and a loopback port, which leaves nothing on disk. */

import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadArithmetic } from '../../../sdk-ts/tokens/arithmetic.js';
import { siteOf } from '../../../sdk-ts/wire/names.js';
import { cannot } from '../../common/errors.js';
import { listen } from '../../common/http/listener.js';
import { Cleanup } from '../../common/lifecycle.js';
import { issueOwnTokens } from '../issuer/own-tokens.js';
import { type Gate, openGate } from '../reverse-proxy.js';
import type { GivenSettings } from '../settings/schema.js';
import type { Entrance } from './load/circuit.js';

export interface TemporaryGate {
  entrance: Entrance;
  policy: Gate['policy'];
  /** The last line of its log, which says why the site could not be reached. */
  lastLine(): string | undefined;
  /** Real tokens, issued without the work. */
  mint(count: number): Promise<string[]>;
  close(): Promise<void>;
}

export async function openTemporaryGate(
  upstream: URL,
  host: string,
  settings: GivenSettings,
): Promise<TemporaryGate> {
  const site = siteOf(host) ?? host;
  let lastLine: string | undefined;
  const log = (line: string): void => {
    lastLine = line;
  };
  const cleanup = new Cleanup();
  const data = await mkdtemp(join(tmpdir(), 'postern-drill-')).catch(
    cannot('make a scratch folder (TMPDIR says where)'),
  );
  const removeData = (): Promise<void> => rm(data, { recursive: true, force: true, maxRetries: 5 });
  cleanup.defer(removeData);
  try {
    const gate = cleanup.use(await openGate({ ...settings, upstream, site, data }, log));
    // The store's files stay open, so it works on, and not even SIGKILL can leave them behind.
    await removeData();
    const options = { host: '127.0.0.1', port: 0, proxyProtocol: true, log };
    const { address } = cleanup.use(await listen(gate.handle, options));
    return {
      entrance: { port: Number(address.split(':')[1]), host },
      policy: gate.policy,
      lastLine: () => lastLine,
      mint: (count) => mint(gate, site, count),
      close: cleanup.run,
    };
  } catch (error) {
    return cleanup.fail(error);
  }
}

async function mint({ issuer }: Gate, site: string, count: number): Promise<string[]> {
  const keys = issuer.keyring.live(site);
  return issueOwnTokens(await loadArithmetic(), { site, keys, keyClass: 'work', count });
}
