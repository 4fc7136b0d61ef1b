/** A lookup at every directory: first all the talking, and only then the decoding. */

import { messageOf, PosternError } from '../errors.js';
import type { Route } from '../net/transport.js';
import { loadOnion, parseAddress } from '../onion/module.js';
import { Periods } from '../onion/periods.js';
import type { AttestationOptions } from './attestation-policy.js';
import type { Connector, UndecodedAnswer } from './backend.js';
import { DirectoryClient, type DirectoryOptions } from './directory-client.js';
import { type Directory, hiddenKeyOf, parseDirectory } from './directory-url.js';
import { loadQueries, retrieve } from './lattice/retrieve.js';
import { type Findings, readRecord } from './read-record.js';
import { type Answer, report } from './report.js';
import type { LookupResult } from './result.js';

export interface LookupSettings extends DirectoryOptions, AttestationOptions {
  /** Each is asked, whatever the others answer. */
  directories: readonly (string | URL)[];
  /** The X25519 secret key, 32 bytes, for a service that admits only authorized clients. */
  clientKey?: Uint8Array | undefined;
  /** The length of a time period. The default, 1440, is that of the public network. */
  periodMinutes?: number | undefined;
}

export const MAX_DIRECTORIES = 16;

export interface Found {
  result: LookupResult;
  /** The newest of each period. Near a change, tor's consensus decides which one it can use. */
  descriptors: string[];
}

export async function lookUp(...how: Parameters<typeof findEveryPeriod>): Promise<LookupResult> {
  return (await findEveryPeriod(...how)).result;
}

/** The route is closed before anything is decoded, so that the moment of closing betrays nothing. */
export function lookUpBy(
  route: Route,
  pasted: string,
  settings: LookupSettings,
): Promise<LookupResult> {
  return lookUp(pasted, { ...settings, onAnswered: route.close }, route.connect).finally(
    route.close,
  );
}

/** `connect` gives a transport for each server. `clock` gives Unix seconds. */
export async function findEveryPeriod(
  pasted: string,
  settings: LookupSettings & { onAnswered?(): void },
  connect: Route['connect'],
  clock = (): number => Date.now() / 1000,
): Promise<Found> {
  checkSettings(settings);
  const connector: Connector = {
    connect: (origin, hidden) => new DirectoryClient(origin, connect(origin, hidden), settings),
    clock,
  };
  const asked = settings.directories.map((url) => parseDirectory(url, settings));
  const retrievers = asked.map((directory) => retrieverFor(directory, connector));
  const onion = await loadOnion();
  const address = parseAddress(onion, pasted);
  const periods = new Periods(onion, settings.periodMinutes);
  if (asked.some(({ kind }) => kind === 'lattice')) await loadQueries();

  const subjects = periods.toAsk(clock()).map((period) => {
    const service = new onion.Service(address, period, periods.minutes);
    return { service, period, clientKey: settings.clientKey };
  });
  try {
    const keys = subjects.map(({ service }) => service.blindedKey());
    const outcomes = await Promise.allSettled(retrievers.map((ask) => ask(keys)));
    settings.onAnswered?.();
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
    if (answers.every((answer) => 'error' in answer)) throw noAnswer(answers);

    const descriptors = bestOfEachPeriod(
      answers,
      (it) => it.descriptor,
      (it) => BigInt(it.revision),
    );
    const [tokenKeys = null] = bestOfEachPeriod(
      answers,
      (it) => it.tokenKeys,
      (it) => BigInt(it.length),
    );
    const directories = asked.map((directory, at) => report(directory, answers[at] as Answer));
    const [descriptor = null] = descriptors;
    return {
      result: { address, published: descriptor !== null, descriptor, tokenKeys, directories },
      descriptors: descriptors.map(({ text }) => text),
    };
  } finally {
    for (const { service } of subjects) service.free();
  }
}

/** The other kinds load on demand. A wrong proxy is an error at once, and not one directory's failure. */
function retrieverFor(
  directory: Directory,
  connector: Connector,
): (keys: Uint8Array[]) => Promise<UndecodedAnswer[]> {
  const client = connector.connect(directory.origin, hiddenKeyOf(directory));
  if (directory.kind === 'ring') {
    return async (keys) =>
      (await import('./ring/retrieve.js')).retrieve(directory, keys, connector);
  }
  if (directory.kind === 'enclave') {
    return async (keys) =>
      (await import('./enclave/client.js')).retrieve({ ...directory, ...connector, client }, keys);
  }
  return (keys) => retrieve(client, keys);
}

function isSigned({ descriptor, tokenKeys, flaw }: Findings): boolean {
  return flaw === undefined && (descriptor ?? tokenKeys) !== undefined;
}

function checkSettings(settings: LookupSettings): void {
  const { directories, clientKey } = settings ?? {};
  if (
    !Array.isArray(directories) ||
    directories.length < 1 ||
    directories.length > MAX_DIRECTORIES
  ) {
    throw new PosternError('invalid-argument', `give from 1 to ${MAX_DIRECTORIES} directories`);
  }
  if (clientKey !== undefined && !(clientKey instanceof Uint8Array && clientKey.length === 32)) {
    throw new PosternError('invalid-argument', 'the client key must be 32 bytes');
  }
}

/** With the code of the first failure, and the causes of all. */
function noAnswer(answers: Answer[]): unknown {
  const cause = answers[0]?.error;
  if (answers.length === 1 || !(cause instanceof PosternError)) return cause;
  const messages = new Set(answers.map(({ error }) => messageOf(error)));
  return new PosternError(cause.code, [...messages].join('; '), { cause });
}

/** Ranks compare only within a period, so this gives the current one's best, and then its neighbour's. */
function bestOfEachPeriod<Part>(
  answers: Answer[],
  partOf: (findings: Findings) => Part | undefined,
  rank: (part: Part) => bigint,
): Part[] {
  const inPeriod = (at: number): Part[] =>
    answers.map(({ findings }) => partOf(findings[at] ?? {})).filter((part) => part !== undefined);
  return [inPeriod(0), inPeriod(1)].flatMap((parts) =>
    parts.sort((a, b) => Number(rank(b) - rank(a))).slice(0, 1),
  );
}
