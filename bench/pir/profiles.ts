import { createHash } from 'node:crypto';
import { SEGMENTS } from '../../sdk-ts/wire/directory.js';

export interface Profile {
  name: string;
  records: number;
  segments: number;
  /** Records take these lengths in turn. */
  lengths: number[];
  targets: {
    kilobytes: number;
    passes: number;
    megabytes: number;
    timesSpiral?: number;
    passesInEights?: number;
  };
}

/** Packed descriptors of the three sizes that tor makes. Large ones are rarer than this in life. */
const REAL_LENGTHS = [10_700, 20_700, 30_700];

export const PROFILES: Profile[] = [
  {
    name: '1,702 of 16 KiB',
    records: 1702,
    segments: 6,
    lengths: [16_384],
    targets: { kilobytes: 92, passes: 11, megabytes: 600, timesSpiral: 10, passesInEights: 5 },
  },
  {
    name: '1,702 of every size',
    records: 1702,
    segments: SEGMENTS,
    lengths: REAL_LENGTHS,
    targets: { kilobytes: 145, passes: 22, megabytes: 1000 },
  },
  {
    name: '17,020 of every size',
    records: 17_020,
    segments: SEGMENTS,
    lengths: REAL_LENGTHS,
    targets: { kilobytes: 230, passes: 50, megabytes: 2000 },
  },
];

export function keyOf(number: number): Buffer {
  return bytesFor(`key ${number}`, 32);
}

export function recordOf({ lengths }: Profile, number: number): Buffer {
  return bytesFor(`record ${number}`, lengths[number % lengths.length] ?? 0);
}

function bytesFor(label: string, outputLength: number): Buffer {
  return createHash('shake128', { outputLength }).update(label).digest();
}
