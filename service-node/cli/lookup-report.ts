/** A lookup's result for a terminal. Strangers wrote parts of it. */

import { escapeNonAscii, isoTime } from '../../sdk-ts/common/text.js';
import type { FoundDescriptor, LookupResult, TokenKey } from '../../sdk-ts/lookup/result.js';
import { jsonLines } from './terminal.js';

type Row = [label: string, lines: string[]];

const LABEL_WIDTH = 21;

export function asJson(result: LookupResult): string {
  return `${jsonLines(result).map(escapeNonAscii).join('\n')}\n`;
}

export function asText({ address, descriptor, tokenKeys, directories }: LookupResult): string {
  const outcomes = directories.flatMap(({ url, outcome, detail, servers = [] }) => [
    `${url} ${outcome}${detail === null ? '' : `: ${detail}`}`,
    ...servers.map((server) => `  ${server.url} ${server.outcome}`),
  ]);
  const rows: Row[] = [
    ['Address', [address]],
    ['Published', [descriptor ? 'yes' : 'no']],
    ...(descriptor ? descriptorRows(descriptor) : []),
    ['Token keys', tokenKeys?.length ? tokenKeys.map(describeKey) : ['none published']],
    ['Directories', outcomes],
  ];
  return rows.flatMap(formatRow).join('');
}

function formatRow([label, lines]: Row): string[] {
  const margin = (at: number): string => (at === 0 ? label : '').padEnd(LABEL_WIDTH);
  return lines.map((line, at) => `${margin(at)}${escapeNonAscii(line)}\n`);
}

function descriptorRows(descriptor: FoundDescriptor): Row[] {
  const { revision, expires, locked, introductionPoints, proofOfWork } = descriptor;
  const outside: Row[] = [
    ['Revision', [revision]],
    ['Expires', [isoTime(expires)]],
  ];
  if (locked) {
    const advice = 'for authorized clients only: give a key that it accepts with --client-auth';
    return [...outside, ['Contents', [advice]]];
  }
  const points = introductionPoints.map(({ fingerprint, addresses }) =>
    [fingerprint ?? 'unnamed', ...addresses].join(' '),
  );
  const work = proofOfWork
    ? `suggested effort ${proofOfWork.suggestedEffort}, seed valid until ${proofOfWork.expires}Z`
    : 'not asked for';
  return [
    ...outside,
    ['Introduction points', [String(points.length), ...points]],
    ['Proof of work', [work]],
  ];
}

function describeKey({ key, keyClass, type, notBefore, notAfter }: TokenKey): string {
  return `${key} ${keyClass}, type ${type}, ${isoTime(notBefore)} to ${isoTime(notAfter)}`;
}
