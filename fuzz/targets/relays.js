/** What relays add: their addresses, lists, greetings, frames and stored files. */

import { deepEqual, equal, ok } from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { ed25519 } from '@noble/curves/ed25519.js';
import { PathSelector } from '#sdk/relay/path-selector.js';
import { parseVia } from '#sdk/relay/via.js';
import { decodeFrame, encodeFrame, PIECE_BYTES } from '#sdk/wire/frames.js';
import { isGenuine, signNotice } from '#sdk/wire/notice.js';
import { ADDRESS_BYTES, HELLO_BYTES } from '#sdk/wire/relay.js';
import { encodeRelayed, parseRequest, parseResponse } from '#sdk/wire/relay-http.js';
import { RELAY_LIST } from '#sdk/wire/relay-list.js';
import { openFile } from '#sdk/wire/signed-file.js';
import { parseCard } from '#service/relay/cards.js';
import { parseGreeting } from '#service/relay/link-authenticator.js';
import { encodeReceipts, parseReplayFile } from '#service/relay/replay-file.js';
import { parseRelaySecret } from '#service/relay/secret.js';
import { coded, worded } from '../target.js';

const DIGITS = 'ab'.repeat(32);
const filled = (length) => new Uint8Array(length).fill(1);
const PACKED = gzipSync(filled(36));
const SECRET = filled(32);
const SIGNER = Buffer.from(ed25519.getPublicKey(SECRET)).toString('hex');
const RELAY = { url: 'http://a.example/', family: 'a', key: DIGITS, setupKeys: 'A'.repeat(43) };
const RELAYS = [RELAY, { ...RELAY, url: 'https://b.example/', family: 'b', issuer: 'c.example' }];
const NOTICE = signNotice(
  { poster: filled(16), callee: filled(32), expires: 1, address: filled(ADDRESS_BYTES) },
  SECRET,
  SECRET,
);

const greeting = (text) => Buffer.concat([filled(HELLO_BYTES), Buffer.from(text)]);

function relayed(parse, head) {
  return {
    samples: [encodeRelayed({ ...head, headers: { 'content-type': 'a/b' }, body: filled(4) })],
    parse,
    refusal: coded('malformed'),
    check(message) {
      deepEqual(parse(encodeRelayed(message)), message);
      ok(Object.entries(message.headers).every((pair) => /^[ -~]*$/.test(pair.join())));
    },
  };
}

export const relays = {
  via: {
    samples: [`a.example#relays=${DIGITS}&or=https://b.example&hops=7`],
    parse: parseVia,
    refusal: coded('invalid-argument'),
    check: (via) => equal(JSON.stringify(parseVia(via.url)), JSON.stringify(via)),
  },
  'relay-list': {
    samples: [JSON.stringify({ version: 1, issued: 1, until: 2, firstDay: 0, relays: RELAYS })],
    // Signed anew, or the signature would be all that is tried.
    parse(json) {
      const signature = ed25519.sign(Buffer.from(`Postern relays v1\0${json}`), SECRET);
      const list = openFile(
        RELAY_LIST,
        `${json}\n${Buffer.from(signature).toString('hex')}`,
        SIGNER,
      );
      return new PathSelector(list, parseVia(`a.example#relays=${SIGNER}&hops=2`));
    },
    refusal: (error) => coded('malformed')(error) || coded('no-route')(error),
    check: (pathSelector) =>
      ok(
        pathSelector.exitFor(new URL('http://c.example')).family !== pathSelector.entries[0].family,
      ),
  },
  'relay-card': {
    samples: [JSON.stringify({ version: 1, firstDay: 0, ...RELAYS[1] })],
    parse: parseCard,
    refusal: coded('malformed'),
    check: (card) => equal(card.url, `${new URL(card.url).origin}/`),
  },
  'relay-secret': {
    samples: [`postern-relay-secret-1 ${DIGITS} 20816 ${DIGITS}\n`],
    parse: parseRelaySecret,
    refusal: worded(/^it is not a relay's secret/),
    check: ({ identity, day, seed }) => ok(identity.length + seed.length === 64 && day < 0xffff),
  },
  'relay-replays': {
    samples: [
      Buffer.concat([
        Buffer.from(`postern-relay-replays-1 1-2 running ${PACKED.length}\n`),
        PACKED,
        encodeReceipts([filled(20)]),
      ]),
    ],
    parse: (bytes) => parseReplayFile(Buffer.from(bytes)),
    refusal: worded(/^it (is damaged|has format \S+, and this Postern reads)/),
    check: ({ receipts }) => equal(receipts.length % 20, 0),
  },
  'relay-greeting': {
    samples: [`token ${DIGITS}`, `relay ${DIGITS.slice(0, 24)} 1 ${DIGITS}`].map(greeting),
    parse: parseGreeting,
    refusal: coded('malformed'),
    check: ({ hello, mac = SECRET }) => deepEqual([hello.length, mac.length], [HELLO_BYTES, 32]),
  },
  'relay-frame': {
    samples: [encodeFrame({ type: 'piece', request: 1, length: 9, body: filled(PIECE_BYTES) })],
    parse: decodeFrame,
    check: (frame, input) => deepEqual(encodeFrame(frame), input),
  },
  'relayed-request': relayed(parseRequest, { method: 'POST', site: 'a.example', path: '/' }),
  'relayed-response': relayed(parseResponse, { status: 200 }),
  notice: {
    samples: [NOTICE],
    parse: (bytes) => isGenuine(bytes, SECRET) || undefined,
    refusal: coded('malformed'),
    check: (_, input) => deepEqual(input, NOTICE),
  },
};
