/** The exchange with a ring. Only the choice of block depends on the key, and nothing on its record. */

import { sha256 } from '@noble/hashes/sha2.js';
import { hex } from '@scure/base';
import { malformed } from '../../errors.js';
import type { RingDirectory } from '../../net/directory-url.js';
import { withFreed } from '../../onion/module.js';
import { type Bytes, randomBytes, split } from '../../wire/bytes.js';
import { DIGEST_BYTES, RING_ROUTES } from '../../wire/ring.js';
import {
  type Connector,
  type DirectoryClient,
  NO_REUSE,
  type UndecodedAnswer,
} from '../directory-client.js';
import type { Channel } from '../enclave/channel.js';
import type { ServerReport } from '../result.js';
import { decode, loadShares, type Shares } from './decode.js';
import type { Block } from './placement.js';
import { fetchRings, gather, type Outcomes, settle, tooFew } from './servers.js';

interface Server {
  url: string;
  client: DirectoryClient;
  /** The digests of its snapshots, the freshest first. */
  offers: string[];
  /** In a ring that requires enclaves. */
  channel: Channel | undefined;
}

const MAX_OFFERS = 64;

export async function retrieve(
  directory: RingDirectory,
  keys: Uint8Array[],
  connector: Connector,
): Promise<UndecodedAnswer[]> {
  const shares = await loadShares();
  const [ring] = await fetchRings(directory, connector);
  const { values, errors } = await settle(
    keys.map(async (key) => {
      const block = ring.blockOf(key);
      return askBlock(shares, block, await fetchOffers(block, directory, connector), key);
    }),
  );
  if (errors.length > 0) throw errors[0];
  return values;
}

/** The servers that are up and, if the ring requires it, attested. */
async function fetchOffers(
  { database, urls, list }: Block,
  { attestationPolicy }: RingDirectory,
  { connect, clock }: Connector,
): Promise<Server[]> {
  const required = list.enclave;
  const enclaves = required && (await import('../enclave/channel.js'));
  const outcomes = await gather(urls, list.threshold + 1, async (url, signal): Promise<Server> => {
    const client = connect(new URL(url));
    const channel =
      required &&
      (await enclaves?.openChannel({ client, required, attestationPolicy, clock }, signal));
    const options = { signal, headers: NO_REUSE, maxBytes: MAX_OFFERS * DIGEST_BYTES };
    const path = `${RING_ROUTES.offers}?database=${database}`;
    const body = await client.read(path, undefined, options);
    return { url, client, channel, offers: split(body, DIGEST_BYTES).map(hex.encode) };
  });
  return enoughOf(outcomes, list.threshold + 1);
}

async function askBlock(
  shares: Shares,
  { urls, list: { threshold } }: Block,
  servers: Server[],
  key: Uint8Array,
): Promise<UndecodedAnswer> {
  const digest = mostHeld(servers);
  const holders = servers.filter(({ offers }) => offers.includes(digest));
  const needed = threshold + 1;
  if (holders.length < needed) {
    throw tooFew(`no ${needed} of the ring's servers agree on a snapshot yet`, []);
  }
  const [width, queries] = withFreed(
    new shares.Index(await fetchIndex(holders, digest)),
    (index) => [index.width(), index.split(key, urls.length, threshold, randomBytes(32))],
  );

  const outcomes = await gather(holders, needed, async ({ url, client, channel }, signal) => {
    const send = (body: Bytes): Promise<Uint8Array> =>
      client.read(`${RING_ROUTES.query}?snapshot=${digest}`, body, { signal, headers: NO_REUSE });
    const query = queries[urls.indexOf(url)] as Bytes;
    const answer = await (channel ? channel.exchange('share', query, send) : send(query));
    if (answer.length === width) return [url, answer] as const;
    throw malformed(`the answer of ${client.origin.host} has the wrong length`);
  });
  const answers = new Map(enoughOf(outcomes, needed));
  const outcomeOf = (url: string): ServerReport['outcome'] => {
    if (answers.has(url)) return 'answered';
    const isBehind = servers.some((it) => it.url === url && !holders.includes(it));
    return isBehind ? 'behind' : 'failed';
  };
  const asked = urls.map((url) => ({ url, outcome: outcomeOf(url), answer: answers.get(url) }));
  return (isSigned) => decode(shares, { asked, threshold, width, key }, isSigned);
}

/** Of snapshots that are held equally widely, the freshest. */
function mostHeld(servers: Server[]): string {
  const scores = new Map<string, number>();
  for (const { offers } of servers) {
    for (const [age, digest] of [...new Set(offers)].entries()) {
      scores.set(digest, (scores.get(digest) ?? 0) + MAX_OFFERS * servers.length - age);
    }
  }
  return [...scores].sort((a, b) => b[1] - a[1])[0]?.[0] ?? '';
}

/** From all holders at once, so that none can stall the lookup. It is half a byte for each record. */
async function fetchIndex(holders: Server[], digest: string): Promise<Uint8Array> {
  const found = new AbortController();
  const options = { signal: found.signal, headers: NO_REUSE };
  const fetchFrom = async ({ client }: Server): Promise<Uint8Array> => {
    const index = await client.read(`${RING_ROUTES.index}?snapshot=${digest}`, undefined, options);
    if (hex.encode(sha256(index)) === digest) return index;
    throw malformed(`the index of ${client.origin.host} is not the one that it offered`);
  };
  try {
    return await Promise.any(holders.map(fetchFrom));
  } catch (error) {
    throw tooFew("no server gave the snapshot's index", (error as AggregateError).errors);
  } finally {
    found.abort();
  }
}

function enoughOf<Result>({ values, errors }: Outcomes<Result>, needed: number): Result[] {
  if (values.length >= needed) return values;
  throw tooFew(`${values.length} of the ring's servers answered, and ${needed} must`, errors);
}
