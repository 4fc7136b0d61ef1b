/** Sums up what one directory answered for all the periods that were asked. */

import { messageOf } from '../errors.js';
import { type Directory, isForTests } from './directory-url.js';
import type { Findings } from './read-record.js';
import type { DirectoryReport, ServerReport } from './result.js';

export interface Answer {
  error?: unknown;
  /** For each period, the current one first. */
  findings: Findings[];
}

const FROM_BEST_TO_WORST = ['answered', 'behind', 'failed', 'disputed', 'lied'];

export function report(directory: Directory, answer: Answer): DirectoryReport {
  return {
    ...outcomeOf(directory.url.href, answer),
    ...(isForTests(directory) && { isForTests: true }),
  };
}

function outcomeOf(url: string, answer: Answer): DirectoryReport {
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
