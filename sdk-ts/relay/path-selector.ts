/** The list of relays as a client uses it: who delivers where, and the paths to them. */

import { sha256 } from '@noble/hashes/sha2.js';
import { hex } from '@scure/base';
import { PosternError } from '../errors.js';
import { concat, randomBytes, readUint32, utf8 } from '../wire/bytes.js';
import { siteOf } from '../wire/names.js';
import { RELAY_ROUTES } from '../wire/relay.js';
import {
  dayOf,
  type ListedRelay,
  RELAY_LIST,
  type RelayList,
  setupKeysOf,
} from '../wire/relay-list.js';
import { openFile } from '../wire/signed-file.js';
import { type EntryOptions, hostClock, readFromRelay } from './link-payment.js';
import type { Hornet } from './module.js';
import type { Via } from './via.js';

const FRESH_SECONDS = 600;
/** A client still finds a path with this many of its middle relays down. */
const SPARE_MIDDLES = 2;
const EXPIRED = "the list of relays has expired, or this computer's clock is wrong";

/** A cache. Only the entry could notice it, and the entry sees the client anyway. */
let latest: { from: string; list: RelayList; at: number } | undefined;

export async function fetchList(
  entry: URL,
  signer: string,
  options: EntryOptions,
): Promise<RelayList> {
  const [from, now] = [`${entry}#${signer}`, (options.clock ?? hostClock)()];
  const isInForce = ({ until }: RelayList): boolean => now < until;
  if (latest?.from === from && now - latest.at < FRESH_SECONDS && isInForce(latest.list)) {
    return latest.list;
  }
  const text = await readFromRelay(new URL(RELAY_ROUTES.list, entry), options, RELAY_LIST.maxBytes);
  const list = openFile(RELAY_LIST, text, signer);
  if (!isInForce(list)) throw noRoute(EXPIRED);
  latest = { from, list, at: now };
  return list;
}

export class PathSelector {
  /** Those that the visitor named and the list has, in the visitor's order. */
  readonly entries: ListedRelay[];
  readonly #list: RelayList;
  readonly #hops: number;
  readonly #seed: Uint8Array;

  /** The same secret `seed` gives the same few middles. */
  constructor(list: RelayList, { entries, hops }: Via, seed: Uint8Array = randomBytes(32)) {
    this.#seed = seed;
    this.#list = list;
    this.#hops = hops;
    this.entries = entries.flatMap(({ href }) => list.relays.find(({ url }) => url === href) ?? []);
    if (this.entries.length === 0) throw noRoute('the list of relays does not have your entry');
    const families = new Set(list.relays.map(({ family }) => family)).size;
    if (families < hops) {
      throw noRoute(`${hops} hops need relays of ${hops} families, and the list has ${families}`);
    }
  }

  /** The relay that delivers to a site, or why none can. */
  exitFor({ host }: URL): ListedRelay | PosternError {
    const site = siteOf(host);
    const exit = this.#list.relays.find((it) => site && [it.directory, it.issuer].includes(site));
    return exit
      ? this.#outsideEntryFamilies(exit, host)
      : noRoute(`no relay in the list delivers to ${host}`);
  }

  /** The relay at an address, or why it cannot end a path. */
  relayAt({ href, host }: URL): ListedRelay | PosternError {
    const relay = this.#list.relays.find(({ url }) => url === href);
    return relay
      ? this.#outsideEntryFamilies(relay, host)
      : noRoute(`the list of relays does not have ${host}`);
  }

  /** Fresh paths out and back, each as the module takes it. Only their ends are the same. */
  paths(
    hornet: Hornet,
    entry: ListedRelay,
    exit: ListedRelay,
    now: number,
  ): [Uint8Array, Uint8Array] {
    const day = dayOf(hornet.expiryAt(now)) - this.#list.firstDay;
    const encode = (relay: ListedRelay): Uint8Array => {
      const key = setupKeysOf(relay, day);
      if (key === undefined) throw noRoute(EXPIRED);
      return concat([hornet.idOf(hex.decode(relay.key)), key]);
    };
    const out = [entry, ...this.middles(entry, exit), exit];
    const back = [...this.middles(entry, exit), entry];
    return [concat(out.map(encode)), concat(back.map(encode))];
  }

  /**
   * Always drawn from the same few relays. A last relay that forced retry after retry would
   * otherwise meet every relay but the entry, or wait until an accomplice came next to the entry.
   * Families are ranked first, so that a party gains nothing by running many relays.
   */
  middles(entry: ListedRelay, exit: ListedRelay): ListedRelay[] {
    const { relays } = this.#list;
    const families = [...new Set(relays.map(({ family }) => family))].filter(
      (family) => family !== entry.family && family !== exit.family,
    );
    const count = this.#hops - 2;
    const few = this.#ranked(families, (family) => family).slice(0, count + SPARE_MIDDLES);
    return Array.from({ length: count }, () => draw(few)).flatMap((family) => {
      const members = relays.filter((relay) => relay.family === family);
      return this.#ranked(members, ({ key }) => key).slice(0, 1);
    });
  }

  /** In an order that only the seed decides, and that a change of the list leaves as it was. */
  #ranked<Item>(items: Item[], nameOf: (item: Item) => string): Item[] {
    return items
      .map((item) => ({ item, rank: readUint32(sha256(concat([this.#seed, utf8(nameOf(item))]))) }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ item }) => item);
  }

  /** Every entry that is named may see the visitor, whichever of them is used. */
  #outsideEntryFamilies(exit: ListedRelay, host: string): ListedRelay | PosternError {
    if (this.entries.every(({ family }) => family !== exit.family)) return exit;
    return noRoute(`${host} is run by the same party as your entry, so choose another entry`);
  }
}

/** Removes one at random. With so few to choose from, the remainder's bias is below 2^-24. */
function draw<Item>(items: Item[]): Item {
  return items.splice(readUint32(randomBytes(4)) % items.length, 1)[0] as Item;
}

function noRoute(message: string): PosternError {
  return new PosternError('no-route', message);
}
