/** What the gate reads from a patched tor, and the proxy from its clients. */

import { deepEqual, equal, match, ok } from 'node:assert/strict';
import { compactToken, expandToken, parseCompactToken } from '#sdk/wire/compact-token.js';
import { acceptHandshake, SocksError } from '#service/proxy/socks.js';
import { parseIntroduction } from '#service/tor/introduction-filter.js';
import { coded } from '../target.js';

function clientSaying(bytes) {
  let unread = Buffer.from(bytes);
  return {
    async read(length) {
      if (unread.length < length) throw new SocksError('it broke off');
      const taken = unread.subarray(0, length);
      unread = unread.subarray(length);
      return taken;
    },
    write() {},
  };
}

export const patchedTor = {
  'compact-token': {
    samples: [
      Buffer.from(`0005${'07'.repeat(97)}`, 'hex'),
      Buffer.from(`0001${'07'.repeat(81)}`, 'hex'),
    ],
    parse: parseCompactToken,
    refusal: coded('malformed'),
    check(compact, bytes) {
      const keyId = new Uint8Array(32).fill(compact.truncatedKeyId);
      deepEqual(compactToken(expandToken(compact, 'a.onion', keyId)), bytes);
    },
  },
  'introduction-event': {
    samples: [`HS_INTRO_RECV ${'a'.repeat(56)} 00000000000000ff 12 0005AB`],
    parse: parseIntroduction,
    check({ id, effort, data }, text) {
      match(id, /^[0-9a-f]{16}$/);
      ok(Number.isSafeInteger(effort));
      equal(data.toString('hex').toUpperCase(), text.split(' ')[4]);
    },
  },
  'socks-handshake': {
    samples: ['0502000201016101620501000307612e6f6e696f6e0050', '050100050100017f0000010050'].map(
      (hex) => Buffer.from(hex, 'hex'),
    ),
    parse: (bytes) => acceptHandshake(clientSaying(bytes)),
    refusal: (error) => error instanceof SocksError,
    check({ credentials = Buffer.of(), request, hostname }, bytes) {
      const [repeated, from] = [Buffer.concat([credentials, request]), 2 + bytes[1]];
      ok(repeated.equals(bytes.subarray(from, from + repeated.length)));
      if (hostname !== undefined) match(hostname, /^[!-~]{1,255}$/);
    },
  },
};
