/** A lookup at every directory: first all the talking, and only then the decoding. */

import type { Transport } from '../client/transport.js';
import { messageOf, PosternError } from '../errors.js';
import { loadOnion, parseAddress } from '../onion/module.js';
import { Periods } from '../onion/periods.js';
import { DirectoryClient, type DirectoryOptions, directoryOrigin } from './directory-client.js';
import { type Findings, readRecord } from './read-record.js';
import type { DirectoryReport, LookupResult } from './result.js';
import { loadQueries, retrieve } from './retrieve.js';

export interface LookupSettings extends DirectoryOptions {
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

/** `connect` gives a transport for each directory. `clock` gives Unix seconds. */
export async function findEveryPeriod(
  pasted: string,
  settings: LookupSettings,
  connect: (directory: URL) => Transport,
  clock = (): number => Date.now() / 1000,
): Promise<Found> {
  checkSettings(settings);
  const clients = settings.directories.map(
    (url) => new DirectoryClient(url, connect(directoryOrigin(url)), settings),
  );
  const onion = await loadOnion();
  const address = parseAddress(onion, pasted);
  const periods = new Periods(onion, settings.periodMinutes);
  await loadQueries();

  const subjects = periods.toAsk(clock()).map((period) => {
    const service = new onion.Service(address, period, periods.minutes);
    return { service, period, clientKey: settings.clientKey };
  });
  try {
    const keys = subjects.map(({ service }) => service.blindedKey());
    const outcomes = await Promise.allSettled(clients.map((client) => retrieve(client, keys)));
    // A directory can stall, so expiry is judged by the time of its answer.
    const now = clock();
    const answers = outcomes.map((outcome): Answer => {
      if (outcome.status === 'rejected') return { error: outcome.reason, findings: [] };
      const records = outcome.value.map((open) => open());
      return { findings: subjects.map((it, at) => readRecord(onion, { ...it, now }, records[at])) };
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
    const directories = answers.map((answer, at) => report(String(clients[at]?.origin), answer));
    const [descriptor = null] = descriptors;
    return {
      result: { address, published: descriptor !== null, descriptor, tokenKeys, directories },
      descriptors: descriptors.map(({ text }) => text),
    };
  } finally {
    for (const { service } of subjects) service.free();
  }
}

interface Answer {
  error?: unknown;
  /** For each period, the current one first. */
  findings: Findings[];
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

function report(url: string, answer: Answer): DirectoryReport {
  if ('error' in answer) {
    return { url, outcome: 'failed', detail: messageOf(answer.error), tokenKeys: null };
  }
  const { findings } = answer;
  const tokenKeys = findings.find((it) => it.tokenKeys)?.tokenKeys ?? null;
  const flaw = findings.find((it) => it.flaw)?.flaw;
  if (flaw !== undefined) return { url, outcome: 'invalid', detail: flaw, tokenKeys };
  const isFound = findings.some((it) => it.descriptor ?? it.tokenKeys);
  return { url, outcome: isFound ? 'found' : 'absent', detail: null, tokenKeys };
}
