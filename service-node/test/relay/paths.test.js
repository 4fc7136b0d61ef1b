// @module-tag slow

/** How a client chooses its way, and what it says when there is none. */

import { expect, onTestFinished, test, vi } from 'vitest';
import { platform } from '#platform';
import { SiteClient } from '#sdk/client/site-client.js';
import { Postern } from '#sdk/index.js';
import { Link } from '#sdk/relay/link.js';
import { PathSelector } from '#sdk/relay/path-selector.js';
import { issuerRouteFor } from '#sdk/relay/route.js';
import { parseVia } from '#sdk/relay/via.js';
import { ROUTES } from '#sdk/wire/names.js';
import { startGate } from '../support/gate.js';
import { ask, until } from '../support/http.js';
import { SITE } from '../support/tokens.js';
import { linkTo, setUpBy, startFilledDirectory, startRelays } from './fixtures.js';

const KEY = 'ab'.repeat(32);

function atlasOf(families, hops, seed) {
  const relays = families.map((family, at) => ({
    url: `http://r${at}.test/`,
    key: `${at}`,
    family,
  }));
  return {
    relays,
    pathSelector: new PathSelector(
      { relays },
      parseVia(`r0.test#relays=${KEY}&hops=${hops}`),
      seed,
    ),
  };
}

test('no path has two relays of a family, and a large family is chosen no more often', () => {
  const counts = {};
  for (let round = 0; round < 2000; round++) {
    const { relays, pathSelector } = atlasOf([...'abab', ...'cdefghi', ...'j'.repeat(30)], 4);
    const families = pathSelector.middles(relays[0], relays[1]).map(({ family }) => family);
    expect(new Set(['a', 'b', ...families]).size).toBe(4);
    for (const family of families) counts[family] = (counts[family] ?? 0) + 1;
  }
  // Seven standard deviations either way.
  for (const family of 'cdefghij') expect(Math.abs(counts[family] - 500)).toBeLessThan(140);
});

test('retries meet only two more middles than a path needs, and a seed keeps the same ones', () => {
  function metWith(seed) {
    const { relays, pathSelector } = atlasOf([...'abcdefghijklmnop'.repeat(2)], 3, seed);
    const met = Array.from(
      { length: 200 },
      () => pathSelector.middles(relays[0], relays[1])[0].key,
    );
    return [...new Set(met)].sort();
  }
  expect(metWith()).toHaveLength(3);
  expect(metWith(Buffer.of(1))).toEqual(metWith(Buffer.of(1)));
  expect(metWith(Buffer.of(1))).not.toEqual(metWith(Buffer.of(2)));
});

test('a path is never shorter than was asked for', () => {
  expect(() => atlasOf([...'aabbcc'], 4)).toThrow(
    '4 hops need relays of 4 families, and the list has 3',
  );
});

test.each([
  ['a.test', /#relays=KEY/],
  ['a.test#relays=ab', /relays/],
  [`a.test/path#relays=${KEY}`, /a relay/],
  [`a.test#relays=${KEY}&hops=1`, /from 2 to 7/],
  [`a.test#relays=${KEY}&hops=8`, /from 2 to 7/],
  [`a.test#relays=${KEY}&hop=3`, /hop/],
])('%s is refused at once', (via, message) => {
  const make = () => new Postern({ origin: 'http://site.test', via });
  expect(make).toThrow(message);
  expect(make).toThrow(expect.objectContaining({ code: 'invalid-argument' }));
});

test('the next entry is tried when one is down, and other middles when one is', async () => {
  const directory = await startFilledDirectory();
  const mesh = await startRelays({}, {}, {}, { directory });
  const [down, entry] = mesh.relays;
  await down.stop();
  await expect(directory.find(mesh.via(3))).rejects.toThrow(new URL(down.url).host);
  const via = `${mesh.via(3)}&or=${entry.url}`;
  for (let round = 0; round < 3; round++)
    expect(await directory.find(via)).toBe(directory.record.text);
});

test('a server that the relays cannot reach privately is not asked at all', async () => {
  const [unlisted, kin] = [await startGate(), await startGate()];
  const mesh = await startRelays({ family: 'ours' }, { family: 'ours', issuer: kin }, {});
  const refusalAt = ({ origin }, via) =>
    new Postern({ origin, via }).stock(1).catch((error) => error);
  for (const [gate, via, message] of [
    [unlisted, mesh.via(), /no relay in the list delivers to/],
    [kin, mesh.via(), /run by the same party as your entry/],
    [kin, mesh.via().replace(mesh.signer, KEY), /sign/],
    [kin, `${unlisted.site.url}#relays=${KEY}`, /list of relays/],
  ]) {
    expect(await refusalAt(gate, via)).toMatchObject({
      code: 'no-route',
      message: expect.stringMatching(message),
    });
  }
  expect(await refusalAt(kin, mesh.via(2, mesh.relays[2]))).toBe(1);
});

test('a site that changes its key during an issuance gets no direct request by it', async () => {
  const [gate, earlier] = [await startGate(), await startGate()];
  const mesh = await startRelays({}, { issuer: { ...gate, name: SITE } });
  const { headers } = await ask(earlier, ROUTES.pass, { headers: { host: SITE } });
  const issuerRoute = issuerRouteFor({ via: mesh.via() }, () => platform.createTransport());
  const transport = { send: () => expect.unreachable() };
  const client = new SiteClient({ origin: `http://${SITE}`, transport, issuerRoute });
  expect(await client.answer(headers['www-authenticate'])).toMatch(/^[\w-]{64}/);
});

test('an entry that sends a packet of another size loses its link, and no more', async () => {
  const [entry, exit] = (await startRelays({}, {})).relays;
  const link = await linkTo(entry);
  const { send } = Link.prototype;
  let hop = 0;
  const spy = vi.spyOn(Link.prototype, 'send').mockImplementation(function (packet) {
    send.call(this, ++hop === 4 ? packet.subarray(0, 10) : packet);
  });
  onTestFinished(() => spy.mockRestore());
  link.send(setUpBy([entry, exit], [entry], link).packet());
  await until(() => !link.isOpen);
  expect([hop, link.received]).toEqual([4, []]);
});

test('an address that was pasted over two lines reads as it will when it is stored', () => {
  const { url, signer } = parseVia(`a.test#relays=${KEY.slice(0, 40)}\r\n${KEY.slice(40)}`);
  expect([signer, url.href]).toEqual([KEY, `http://a.test/#relays=${KEY}`]);
});
