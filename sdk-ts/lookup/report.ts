/** Sums up what the directories answered, for all the periods that were asked. */

import { messageOf, PosternError } from '../errors.js';
import { type Directory, isForTests } from '../net/directory-url.js';
import type { Findings } from './read-record.js';
import type { DirectoryReport, Found, ServerReport } from './result.js';

export interface Answer {
  error?: unknown;
  /** For each period, the current one first. */
  findings: Findings[];
}

const FROM_BEST_TO_WORST = ['answered', 'behind', 'failed', 'disputed', 'lied'];

/** Throws if no directory answered. */
export function summarise(address: string, asked: Directory[], answers: Answer[]): Found {
  if (answers.every((answer) => 'error' in answer)) throw noAnswer(answers);
  const descriptors = bestOfEachPeriod(answers, 'descriptor', (it) => BigInt(it.revision));
  const [tokenKeys = null] = bestOfEachPeriod(answers, 'tokenKeys', (it) => BigInt(it.length));
  const directories = asked.map((directory, at) => {
    const report = reportOn(directory.url.href, answers[at] as Answer);
    return isForTests(directory) ? { ...report, isForTests: true as const } : report;
  });
  const [descriptor = null] = descriptors;
  return {
    result: { address, published: descriptor !== null, descriptor, tokenKeys, directories },
    descriptors: descriptors.map(({ text }) => text),
  };
}

function reportOn(url: string, answer: Answer): DirectoryReport {
  if ('error' in answer) {
    return { url, outcome: 'failed', detail: messageOf(answer.error), tokenKeys: null };
  }
  const { findings } = answer;
  const tokenKeys = findings.find((it) => it.tokenKeys)?.tokenKeys ?? null;
  const servers = worstOfEach(findings.flatMap((it) => it.servers ?? []));
  const rest = { tokenKeys, ...(servers.length > 0 && { servers }) };
  const flaw = findings.find((it) => it.flaw)?.flaw;
  if (flaw !== undefined) return { url, outcome: 'invalid', detail: flaw, ...rest };
  const isFound = findings.some((it) => it.descriptor ?? it.tokenKeys);
  return { url, outcome: isFound ? 'found' : 'absent', detail: null, ...rest };
}

function worstOfEach(reports: ServerReport[]): ServerReport[] {
  const rank = ({ outcome }: ServerReport): number => FROM_BEST_TO_WORST.indexOf(outcome);
  const worstLast = reports.toSorted((a, b) => rank(a) - rank(b));
  const byUrl = new Map(worstLast.map((it) => [it.url, it]));
  return [...byUrl.values()].sort((a, b) => (a.url < b.url ? -1 : 1));
}

/** With the code of the first failure, and the causes of all. */
function noAnswer(answers: Answer[]): unknown {
  const cause = answers[0]?.error;
  if (answers.length === 1 || !(cause instanceof PosternError)) return cause;
  const messages = new Set(answers.map(({ error }) => messageOf(error)));
  return new PosternError(cause.code, [...messages].join('; '), { cause });
}

/** Ranks compare only within a period, so this gives the current one's best, and then its neighbour's. */
function bestOfEachPeriod<Name extends 'descriptor' | 'tokenKeys'>(
  answers: Answer[],
  name: Name,
  rank: (part: NonNullable<Findings[Name]>) => bigint,
): NonNullable<Findings[Name]>[] {
  return [0, 1].flatMap((period) => {
    const parts = answers
      .map(({ findings }) => findings[period]?.[name])
      .filter((it) => it != null);
    return parts.sort((a, b) => Number(rank(b) - rank(a))).slice(0, 1);
  });
}
