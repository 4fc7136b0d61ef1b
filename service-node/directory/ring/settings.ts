/** The TOML file that describes a ring. */

import { InvalidArgumentError } from 'commander';
import { TCB_STATUSES } from '../../../sdk-ts/wire/enclave.js';
import {
  MAX_MEMBERS,
  MAX_SERVERS,
  MAX_SYNC_SECONDS,
  type RingList,
} from '../../../sdk-ts/wire/ring.js';
import { ConfigError, type Field, readTable, readToml } from '../../common/settings-file.js';
import { directory, hex32, wholeNumber } from '../../common/values.js';
import type { RingSettings } from './signing.js';

interface Given {
  servers?: number;
  threshold?: number;
  'sync-seconds'?: number;
  enclave?: string;
  tcb?: (typeof TCB_STATUSES)[number][];
}

const FIELDS = new Map<string, Field>([
  ['servers', { parse: wholeNumber(2, MAX_SERVERS) }],
  ['threshold', { parse: wholeNumber(1, MAX_SERVERS - 1) }],
  ['sync-seconds', { parse: wholeNumber(1, MAX_SYNC_SECONDS) }],
  ['enclave', { parse: hex32 }],
  ['tcb', { parse: statuses, isList: true }],
]);
const MEMBER_FIELDS = new Map<string, Field>([
  ['url', { parse: (text) => directory(text).origin.href }],
  ['family', { parse: String }],
]);

export function parseRingSettings(text: string, base: string): RingSettings {
  return readToml(text, ({ member = [], ...table }) => {
    const given: Given = readTable(table, FIELDS, { base, alsoValid: ['member'] });
    const { servers = 5, threshold = Math.min(2, servers - 1), enclave, tcb } = given;
    if (threshold >= servers)
      throw new ConfigError(['threshold'], 'threshold must be less than servers.');
    if (tcb && !enclave) throw new ConfigError(['tcb'], 'tcb needs enclave.');
    const members = readMembers(member, base);
    const families = new Set(members.map(({ family }) => family)).size;
    if (families < servers) {
      throw new Error(
        `as a whole: ${servers} servers need members of ${servers} families, and there are ${families}`,
      );
    }
    const syncSeconds = given['sync-seconds'] ?? 15;
    return {
      servers,
      threshold,
      syncSeconds,
      members,
      ...(enclave && { enclave: { measurement: enclave, tcb: tcb ?? [] } }),
    };
  });
}

function readMembers(tables: unknown, base: string): RingList['members'] {
  if (
    !Array.isArray(tables) ||
    tables.length > MAX_MEMBERS ||
    tables.some((it) => typeof it !== 'object')
  ) {
    throw new ConfigError(
      ['member'],
      `write [[member]] before each member, of ${MAX_MEMBERS} at most.`,
    );
  }
  const seen = new Set<string>();
  return tables.map((table, at) => {
    const trail = ['member', at];
    const { url, family }: { url?: string; family?: string } = readTable(table, MEMBER_FIELDS, {
      base,
      trail,
    });
    if (url === undefined) throw new ConfigError(trail, 'this member has no url.');
    if (seen.has(url)) throw new ConfigError([...trail, 'url'], 'this member is listed twice.');
    seen.add(url);
    return { url, family: family ?? url };
  });
}

function statuses(text: string): string[] {
  const names = text.split(',').filter((name) => name !== '');
  if (names.every((name) => TCB_STATUSES.some((it) => it === name))) return names;
  throw new InvalidArgumentError(`It must be among ${TCB_STATUSES.join(', ')}.`);
}
