/** Consistent hashing: publishers, members and clients all place a record by the signed list. */

import { sha256 } from '@noble/hashes/sha2.js';
import { hex } from '@scure/base';
import { concat, utf8 } from '../../wire/bytes.js';
import type { RingList } from '../../wire/ring.js';

/** The servers that hold one logical database. */
export interface Block {
  /** Names that database. Positions that lead to the same servers share one. */
  database: string;
  /** Sorted. A server's place here, counted from 1, is its point in the secret sharing. */
  urls: string[];
  list: RingList;
}

type RingNode = RingList['members'][number] & { position: string };

export class Ring {
  readonly list: RingList;
  readonly #nodes: RingNode[];
  readonly #blocks = new Map<number, Block>();

  constructor(list: RingList) {
    this.list = list;
    this.#nodes = list.members
      .map((member) => ({ ...member, position: this.#position('member', utf8(member.url)) }))
      .sort((a, b) => (a.position < b.position ? -1 : 1));
  }

  /** The next members after the key's position, passing over a second of any family. */
  blockOf(key: Uint8Array): Block {
    const position = this.#position('record', key);
    const next = this.#nodes.findIndex((node) => node.position > position);
    return this.#blockFrom(Math.max(next, 0));
  }

  blocks(): Block[] {
    return this.#nodes.map((_, start) => this.#blockFrom(start));
  }

  #blockFrom(start: number): Block {
    const known = this.#blocks.get(start);
    if (known) return known;
    const { list } = this;
    const byFamily = new Map<string, string>();
    for (const { family, url } of [...this.#nodes.slice(start), ...this.#nodes.slice(0, start)]) {
      if (byFamily.size < list.servers && !byFamily.has(family)) byFamily.set(family, url);
    }
    const urls = [...byFamily.values()].sort();
    const database = hex.encode(sha256(utf8([list.threshold, ...urls].join(' '))));
    const block = { database, urls, list };
    this.#blocks.set(start, block);
    return block;
  }

  #position(of: 'member' | 'record', name: Uint8Array): string {
    const label = utf8(`Postern ring ${of}\0`);
    return hex.encode(sha256(concat([label, hex.decode(this.list.random), name])));
  }
}
