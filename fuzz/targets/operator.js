/** What people type, paste and save. */

import { deepEqual, equal, match, ok } from 'node:assert/strict';
import { directoryOrigin } from '#sdk/net/directory-url.js';
import { parseClientAuth } from '#sdk/onion/client-key.js';
import { loadOnion } from '#sdk/onion/module.js';
import { formatEndpoint } from '#service/common/http/endpoint.js';
import { endpoint } from '#service/common/values.js';
import { parseAddressList } from '#service/directory/reservations.js';
import { parseConfig } from '#service/gate/settings/sources.js';
import { parseRedisUrl } from '#service/gate/store/redis-url.js';
import { coded, worded } from '../target.js';
import { vector } from '../vector.js';

const onion = await loadOnion();
const { address } = vector;

const SETTINGS = `upstream = "http://127.0.0.1:8080"
listen = "unix:gate.sock" # A comment.
mode = 'siege'
price = 8
token-types = [5, 1]
tor-control = "127.0.0.1:9051"
proxy-protocol = true

[[rule]]
path = "/search*"
methods = [
  "GET",
]
token = "required"
cost = 5
`;

export const operator = {
  settings: {
    samples: [SETTINGS],
    parse: (text) => parseConfig(text, '/etc'),
    refusal: worded(/^line \d+: (?!.*(Cannot read|is not a function|Invalid URL))/),
    check(settings, text) {
      if (!/'''|"""/.test(text))
        deepEqual(parseConfig(text.replace(/\r?\n/g, '\r\n'), '/etc'), settings);
    },
  },
  endpoint: {
    samples: ['[::1]:80', 'a.example:80', '80', 'unix:a/../b', './a'],
    parse: (text) => endpoint(text, '/run'),
    refusal: worded(/^It must be /),
    check: (at) => deepEqual(endpoint(formatEndpoint(at)), at),
  },
  'redis-url': {
    samples: ['rediss://me:p%40ss@[::1]:7000/2', 'redis://a', 'unix:/run/r?user=a&password=b&db=1'],
    parse: parseRedisUrl,
    refusal: worded(/^the store (must|cannot) be /),
    check({ name, socket }) {
      // The name is logged, so it has no place for a password.
      match(name, /^(unix:[^?]+|rediss?:\/\/[^@/?]+:\d+)$/);
      ok(!/\.onion\.?$/i.test(socket.host ?? ''));
    },
  },
  'directory-url': {
    samples: [` ${address} `, 'https://[::1]:8443/'],
    parse: directoryOrigin,
    refusal: coded('invalid-argument'),
    check: (url) => equal(directoryOrigin(url).href, `${url.origin}/`),
  },
  'address-list': {
    samples: [`# Ours\r\nhttp://www.${address}/a#b # c\n\n${address.toUpperCase()}\r`],
    parse: (text) => parseAddressList(onion, text),
    refusal: (error) =>
      worded(coded('invalid-address')(error.cause) ? /^line \d+: / : /^line \d+: a line holds/)(
        error,
      ),
    check(addresses) {
      for (const it of addresses) match(it, /^[a-z2-7]{56}\.onion$/);
      deepEqual(parseAddressList(onion, addresses.join('\n')), addresses);
    },
  },
  'client-key': {
    samples: [`${address.slice(0, 56)}:descriptor:x25519:${'A7'.repeat(26)}====\n`],
    parse: (text) => parseClientAuth(text, address),
    refusal: worded(/^its? (holds the|must hold|key is for) /),
    check: (key) => equal(key.length, 32),
  },
};
