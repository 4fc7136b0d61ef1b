/** How a client chooses its way, and what it says when there is none. */

import { expect, test } from 'vitest';
import { Postern } from '#sdk/index.js';
import { Atlas } from '#sdk/relay/atlas.js';
import { parseVia } from '#sdk/relay/via.js';
import { startGate } from '../support/gate.js';
import { startFilledDirectory, startRelays } from './setting.js';

const KEY = 'ab'.repeat(32);

function atlasOf(families, hops) {
  const relays = families.map((family, at) => ({ url: `http://r${at}.test/`, family }));
  return { relays, atlas: new Atlas({ relays }, parseVia(`r0.test#relays=${KEY}&hops=${hops}`)) };
}

test('no path has two relays of a family, and a large family is chosen no more often', () => {
  const { relays, atlas } = atlasOf([...'abab', ...'cde', ...'f'.repeat(100)], 4);
  const counts = {};
  for (let round = 0; round < 2000; round++) {
    const families = atlas.middles(relays[0], relays[1]).map(({ family }) => family);
    expect(new Set(['a', 'b', ...families]).size).toBe(4);
    for (const family of families) counts[family] = (counts[family] ?? 0) + 1;
  }
  // Nine standard deviations either way.
  for (const family of 'cdef') expect(Math.abs(counts[family] - 1000)).toBeLessThan(200);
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
