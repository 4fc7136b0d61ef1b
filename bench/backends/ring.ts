/** One snapshot, asked with the queries of all five servers. */

import { randomBytes, randomInt } from 'node:crypto';
import { decode, loadShares } from '../../sdk-ts/lookup/ring/decode.js';
import { withFreed } from '../../sdk-ts/onion/module.js';
import { decodeRecord } from '../../sdk-ts/wire/directory.js';
import { DIGEST_BYTES, RING_FILE } from '../../sdk-ts/wire/ring.js';
import { signFile } from '../../sdk-ts/wire/signed-file.js';
import { sampleIdentity } from '../../service-node/demo/sample-descriptors.js';
import { nameOf, type Part } from '../../service-node/directory/ring/part.js';
import { ownKernel, Snapshots } from '../../service-node/directory/ring/snapshots.js';
import { cpuSecondsEach } from '../measure.js';
import { keyOf, type Profile, recordOf } from '../pir/profiles.js';
import { type Filled, LOOKUPS_PER_ROUND } from './filled.js';

const [SERVERS, THRESHOLD] = [5, 2];
/** Under steady churn: one from each member in each of four rounds. */
const OFFERS = 4 * SERVERS;

export async function fillRing(profile: Profile): Promise<Filled> {
  const shares = await loadShares();
  const snapshots = new Snapshots(shares, ownKernel(shares));
  const parts = Array.from({ length: profile.records }, (_, number): Part => {
    const [key, kind] = [keyOf(number).toString('hex'), 'descriptor' as const];
    return {
      hash: key,
      key,
      kind,
      name: nameOf(key, kind),
      rank: 0n,
      expires: 0,
      bytes: recordOf(profile, number),
    };
  });
  const digest = snapshots.keep(new Map(parts.map((part) => [part.name, part])), 0);
  const index = snapshots.index(digest);
  let bytes = 0;

  async function lookUp(): Promise<number> {
    let seconds = 0;
    for (let done = 0; done < LOOKUPS_PER_ROUND; done++) {
      const number = randomInt(profile.records);
      const key = keyOf(number);
      const queries = withFreed(new shares.Index(index), (it) =>
        it.split(key, SERVERS, THRESHOLD, randomBytes(32)),
      );
      const answers: Uint8Array[] = [];
      seconds += await cpuSecondsEach(LOOKUPS_PER_ROUND * SERVERS, async () => {
        for (const query of queries) answers.push(await snapshots.answer(digest, query));
      });
      const asked = answers.map((answer) => ({ url: '', outcome: 'answered' as const, answer }));
      const width = answers[0]?.length ?? 0;
      const { record } = decode(shares, { asked, threshold: THRESHOLD, width, key }, () => false);
      if (!record || !recordOf(profile, number).equals(decodeRecord(record).descriptor)) {
        throw new Error('a lookup went wrong');
      }
      bytes = OFFERS * DIGEST_BYTES + index.length + (queries[0]?.length ?? 0) + width;
    }
    return seconds;
  }
  return { lookUp, bytes: () => listBytes() + bytes, close: () => snapshots.dropBefore(1) };
}

function listBytes(): number {
  const urls = Array.from({ length: SERVERS }, () => `http://${sampleIdentity().address}/`);
  const [now, members] = [Math.floor(Date.now() / 1000), urls.map((url) => ({ url, family: url }))];
  const terms = { servers: SERVERS, threshold: THRESHOLD, syncSeconds: 15, members };
  const list = { from: now, until: now, random: '0'.repeat(64), ...terms };
  return signFile(RING_FILE, { version: 1, issued: now, lists: [list] }, randomBytes(32)).length;
}
