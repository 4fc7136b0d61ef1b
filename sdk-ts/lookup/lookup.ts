/** A private lookup of an onion address. */

import { invalid } from '../errors.js';
import {
  type AttestationOptions,
  type Directory,
  hiddenKeyOf,
  parseDirectory,
} from '../net/directory-url.js';
import type { Route } from '../net/transport.js';
import { loadOnion, parseAddress } from '../onion/module.js';
import { Periods } from '../onion/periods.js';
import {
  type Connector,
  DirectoryClient,
  type DirectoryOptions,
  type UndecodedAnswer,
} from './directory-client.js';
import { loadQueries, retrieve } from './lattice/retrieve.js';
import { type Findings, readRecord, type Subject } from './read-record.js';
import { type Answer, summarise } from './report.js';
import type { Found } from './result.js';

export interface LookupSettings extends DirectoryOptions, AttestationOptions {
  /** Each is asked, whatever the others answer. */
  directories: readonly (string | URL)[];
  /** The X25519 secret key, 32 bytes, for a service that admits only authorized clients. */
  clientKey?: Uint8Array | undefined;
  /** The length of a time period. The default, 1440, is that of the public network. */
  periodMinutes?: number | undefined;
}

export const MAX_DIRECTORIES = 16;

/**
 * Asks every directory, closes `route`, and only then decodes. So nothing that a directory can
 * observe depends on what it answered. `clock` gives Unix seconds.
 */
export async function lookUp(
  pasted: string,
  settings: LookupSettings,
  route: Pick<Route, 'connect' | 'close'>,
  clock = (): number => Date.now() / 1000,
): Promise<Found> {
  const subjects: Omit<Subject, 'now'>[] = [];
  try {
    const urls = checkDirectories(settings?.directories);
    const { clientKey } = settings;
    if (clientKey !== undefined && !(clientKey instanceof Uint8Array && clientKey.length === 32)) {
      throw invalid('the client key must be 32 bytes');
    }
    const connect: Connector['connect'] = (origin, hidden) =>
      new DirectoryClient(origin, route.connect(origin, hidden), settings);
    const asked = urls.map((url) => parseDirectory(url, settings));
    const retrievers = asked.map((directory) => retrieverFor(directory, { connect, clock }));
    const onion = await loadOnion();
    const address = parseAddress(onion, pasted);
    const periods = new Periods(onion, settings.periodMinutes);
    if (asked.some(({ kind }) => kind === 'lattice')) await loadQueries();
    for (const period of periods.toAsk(clock())) {
      const service = new onion.Service(address, period, periods.minutes);
      subjects.push({ service, period, clientKey });
    }

    const keys = subjects.map(({ service }) => service.blindedKey());
    const outcomes = await Promise.allSettled(retrievers.map((ask) => ask(keys)));
    route.close();

    // A directory can stall, so expiry is judged by the time of its answer.
    const now = clock();
    const answers = outcomes.map((outcome): Answer => {
      if (outcome.status === 'rejected') return { error: outcome.reason, findings: [] };
      const findings = subjects.map((subject, at): Findings => {
        const read = (record?: Uint8Array) => readRecord(onion, { ...subject, now }, record);
        const { record, ...remarks } = outcome.value[at]?.((it) => isSigned(read(it))) ?? {};
        return { ...read(record), ...remarks };
      });
      return { findings };
    });
    settings.signal?.throwIfAborted();
    return summarise(address, asked, answers);
  } finally {
    route.close();
    for (const { service } of subjects) service.free();
  }
}

export function checkDirectories(urls: LookupSettings['directories']): typeof urls {
  if (Array.isArray(urls) && urls.length > 0 && urls.length <= MAX_DIRECTORIES) return urls;
  throw invalid(`give from 1 to ${MAX_DIRECTORIES} directories`);
}

/** The other kinds load on demand. A wrong proxy is an error at once, and not one directory's failure. */
function retrieverFor(
  directory: Directory,
  connector: Connector,
): (keys: Uint8Array[]) => Promise<UndecodedAnswer[]> {
  const client = connector.connect(directory.origin, hiddenKeyOf(directory));
  return async (keys) => {
    if (directory.kind === 'lattice') return retrieve(client, keys, directory.rows);
    if (directory.kind === 'ring') {
      return (await import('./ring/retrieve.js')).retrieve(directory, keys, connector);
    }
    const enclave = await import('./enclave/client.js');
    return enclave.retrieve({ ...directory, ...connector, client }, keys);
  };
}

function isSigned({ descriptor, tokenKeys, flaw }: Findings): boolean {
  return flaw === undefined && (descriptor ?? tokenKeys) !== undefined;
}
