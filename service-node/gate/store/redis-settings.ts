import { type RedisConnection, Rejection } from './redis-connection.js';

/** With any other value, Redis can forget a token that it has reported as spent. */
const REQUIRED = {
  appendonly: 'yes',
  appendfsync: 'always',
  'no-appendfsync-on-rewrite': 'no',
  'maxmemory-policy': 'noeviction',
};

/** A warning for the operator, unless the server's settings are known to be safe. */
export async function warningAbout(connection: RedisConnection): Promise<string | undefined> {
  const [wrong, unread]: [string[], string[]] = [[], []];
  for (const [name, wanted] of Object.entries(REQUIRED)) {
    const reply = await connection.call('CONFIG', 'GET', name).catch((error: unknown) => {
      if (error instanceof Rejection) return [];
      throw error;
    });
    const [, value] = reply as (string | undefined)[];
    if (value !== wanted) (value === undefined ? unread : wrong).push(`"${name} ${wanted}"`);
  }
  if (wrong.length > 0) {
    return `can forget spent tokens, and the gate must then void all tokens: set ${wrong.join(', ')}`;
  }
  if (unread.length > 0) return `does not show its settings: see that it has ${unread.join(', ')}`;
  return undefined;
}
