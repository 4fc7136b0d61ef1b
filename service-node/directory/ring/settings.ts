/** The TOML file that describes a ring. */

import { MAX_MEMBERS, MAX_SERVERS, MAX_SYNC_SECONDS } from '../../../sdk-ts/wire/ring.js';
import { ConfigError, type Fields, parseToml } from '../../common/settings-file.js';
import { directory, hex32, tcbStatuses, wholeNumber } from '../../common/values.js';
import type { RingSettings } from './signing.js';

const FIELDS = {
  servers: { parse: wholeNumber(2, MAX_SERVERS) },
  threshold: { parse: wholeNumber(1, MAX_SERVERS - 1) },
  'sync-seconds': { parse: wholeNumber(1, MAX_SYNC_SECONDS) },
  enclave: { parse: hex32 },
  tcb: { parse: (text) => tcbStatuses(text), isList: true },
} satisfies Fields;

const MEMBER_FIELDS = {
  url: { parse: (text) => directory(text).origin.href },
  family: { parse: (text) => text },
} satisfies Fields;

export function parseRingSettings(text: string, base: string): RingSettings {
  const table = parseToml(text);
  const memberTables = table.takeTables('member');
  const given = table.read(FIELDS, base, ['member']);
  const { servers = 5, threshold = Math.min(2, servers - 1), enclave, tcb } = given;
  if (threshold >= servers) {
    throw new ConfigError(table.get('threshold')?.line, 'threshold must be less than servers.');
  }
  if (tcb && !enclave) throw new ConfigError(table.get('tcb')?.line, 'tcb needs enclave.');
  const seen = new Set<string>();
  const members = memberTables.map((member, at) => {
    const { url, family } = member.read(MEMBER_FIELDS, base);
    if (at === MAX_MEMBERS) throw new ConfigError(member.line, `a ring has ${at} members at most.`);
    if (url === undefined) throw new ConfigError(member.line, 'this member has no url.');
    if (seen.has(url))
      throw new ConfigError(member.get('url')?.line, 'this member is listed twice.');
    seen.add(url);
    return { url, family: family ?? url };
  });
  const families = new Set(members.map(({ family }) => family)).size;
  if (families < servers) {
    const needed = `${servers} servers need members of ${servers} families`;
    throw new ConfigError(undefined, `as a whole: ${needed}, and there are ${families}`);
  }
  const syncSeconds = given['sync-seconds'] ?? 15;
  const required = enclave && { enclave: { measurement: enclave, tcb: tcb ?? [] } };
  return { servers, threshold, syncSeconds, members, ...required };
}
