/** A lookup at every directory: first all the talking, and only then the decoding. */

import type { Transport } from '../client/transport.js';
import { messageOf, PosternError } from '../errors.js';
import { loadOnion, parseAddress } from '../onion/module.js';
import { Periods } from '../onion/periods.js';
import { DirectoryClient, type DirectoryOptions } from './directory-client.js';
import { type Findings, readRecord } from './read-record.js';
import type { DirectoryReport, FoundDescriptor, LookupResult, TokenKey } from './result.js';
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

/** `connect` gives a transport for each directory. `clock` gives Unix seconds. */
export async function lookUp(
  pasted: string,
  settings: LookupSettings,
  connect: () => Transport,
  clock = (): number => Date.now() / 1000,
): Promise<LookupResult> {
  checkSettings(settings);
  const clients = settings.directories.map((url) => new DirectoryClient(url, connect(), settings));
  const onion = await loadOnion();
  const address = parseAddress(onion, pasted);
  const periods = new Periods(onion, settings.periodMinutes);
  await loadQueries();

  const now = clock();
  const subjects = periods.toAsk(now).map((period) => {
    const service = new onion.Service(address, period, periods.minutes);
    return { service, period, clientKey: settings.clientKey, now };
  });
  try {
    const keys = subjects.map(({ service }) => service.blindedKey());
    const outcomes = await Promise.allSettled(clients.map((client) => retrieve(client, keys)));
    const answers = outcomes.map((outcome): Answer => {
      if (outcome.status === 'rejected') return { error: outcome.reason, findings: [] };
      return { findings: subjects.map((it, at) => readRecord(onion, it, outcome.value[at]?.())) };
    });
    settings.signal?.throwIfAborted();
    if (answers.every((answer) => 'error' in answer)) throw answers[0]?.error;

    const descriptor = newest(answers, periods.at(now));
    const directories = answers.map((answer, at) => report(String(clients[at]?.origin), answer));
    const tokenKeys = longest(directories.map((directory) => directory.tokenKeys));
    return { address, published: descriptor !== null, descriptor, tokenKeys, directories };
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

/** Revisions compare only within a period. */
function newest(answers: Answer[], currentPeriod: number): FoundDescriptor | null {
  const all = answers.flatMap(({ findings }) => findings.flatMap((it) => it.descriptor ?? []));
  const current = all.filter(({ period }) => period === currentPeriod);
  const byRevision = (a: FoundDescriptor, b: FoundDescriptor): number =>
    Number(BigInt(b.revision) - BigInt(a.revision));
  return (current.length > 0 ? current : all).sort(byRevision)[0] ?? null;
}

function longest(lists: (TokenKey[] | null)[]): TokenKey[] | null {
  return lists.filter((list) => list !== null).sort((a, b) => b.length - a.length)[0] ?? null;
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
