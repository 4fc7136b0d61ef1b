/** Keeps up with what one other member claims of one database. */

import { randomInt } from 'node:crypto';
import type { Block } from '../../../sdk-ts/lookup/ring/placement.js';
import type { Onion } from '../../../sdk-ts/onion/module.js';
import { PART_KINDS } from '../../../sdk-ts/wire/directory.js';
import { RING_ROUTES } from '../../../sdk-ts/wire/ring.js';
import {
  type ClaimEntry,
  decodeClaim,
  decodeParts,
  digestOf,
  MAX_CLAIM_BYTES,
  MAX_PARTS_BYTES,
  PARTS_PER_REQUEST,
} from './messages.js';
import { type Claim, type Part, type Pool, readPart } from './part.js';
import type { Peer } from './peer.js';

export interface PeerClaim extends Claim {
  /** Whether we have every part of its proposal, and so could serve it. */
  isWhole: boolean;
  /** By the stopwatch, in seconds. */
  at: number;
}

interface FollowerDeps {
  block: Block;
  peer: Peer;
  pool: Pool;
  onion: Onion;
  /** Ours. A peer may claim to store no more than that. */
  capacity: number;
}

/** About what Tor carries in a round. It bounds what a peer can make old snapshots hold. */
const MAX_BYTES_PER_ROUND = 32e6;

export class Follower {
  heard: PeerClaim | undefined;
  readonly #block: Block;
  readonly #peer: Peer;
  readonly #pool: Pool;
  readonly #onion: Onion;
  readonly #maxStored: number;
  #latest = { digest: '', entries: [] as ClaimEntry[] };
  #isBusy = false;

  constructor({ block, peer, pool, onion, capacity }: FollowerDeps) {
    this.#block = block;
    this.#maxStored = capacity * PART_KINDS.length;
    this.#peer = peer;
    this.#pool = pool;
    this.#onion = onion;
  }

  /** Those of its latest claim that have arrived. */
  parts(): Part[] {
    const arrived = this.#latest.entries.flatMap(({ hash }) => this.#pool.get(hash) ?? []);
    return [...arrived, ...(this.heard?.proposal.values() ?? [])];
  }

  /** Never rejects. It does nothing while an earlier call is still under way. */
  async poll(): Promise<void> {
    if (this.#isBusy) return;
    this.#isBusy = true;
    await this.#peer.visit(() => this.#poll());
    this.#isBusy = false;
  }

  async #poll(): Promise<void> {
    const path = `${RING_ROUTES.claim}?database=${this.#block.database}&known=${this.#latest.digest}`;
    const body = await this.#peer.client.read(path, undefined, { maxBytes: MAX_CLAIM_BYTES });
    const at = performance.now() / 1000;
    if (body.length > 0) this.#latest = { digest: digestOf(body), entries: this.#read(body) };
    if (this.#latest.digest === '') throw new Error('its claim is empty');
    await this.#fetchMissing();

    const [proposal, stored] = [new Map<string, Part>(), new Set<string>()];
    for (const { hash, isStored } of this.#latest.entries) {
      const part = this.#pool.get(hash);
      if (part) proposal.set(part.name, part);
      if (part && isStored) stored.add(part.name);
    }
    this.heard = { proposal, stored, isWhole: proposal.size === this.#latest.entries.length, at };
  }

  /** An honest member proposes only what some member stores, so these limits never bind it. */
  #read(claim: Uint8Array): ClaimEntry[] {
    const entries = decodeClaim(claim);
    const stored = entries.filter(({ isStored }) => isStored).length;
    if (stored <= this.#maxStored && entries.length <= this.#maxStored * this.#block.urls.length)
      return entries;
    throw new Error('it claims more records than our --capacity allows');
  }

  async #fetchMissing(): Promise<void> {
    const { client } = this.#peer;
    const all = this.#latest.entries.map(({ hash }) => hash);
    // From a place of its own, so that a new member does not get everything from every peer.
    const start = randomInt(all.length + 1);
    const wanted = [...all.slice(start), ...all.slice(0, start)];
    for (let fetched = 0; fetched < MAX_BYTES_PER_ROUND; ) {
      const batch: string[] = [];
      while (wanted.length > 0 && batch.length < PARTS_PER_REQUEST) {
        const hash = wanted.pop() as string;
        if (this.#pool.get(hash) === undefined) batch.push(hash);
      }
      if (batch.length === 0) return;
      const request = Buffer.from(batch.join(''), 'hex');
      const reply = await client.read(RING_ROUTES.parts, request, { maxBytes: MAX_PARTS_BYTES });
      fetched += reply.length;
      for (const { kind, bytes } of decodeParts(reply)) {
        const part = readPart(this.#onion, kind, bytes);
        if (!batch.includes(part.hash)) throw new Error('it sent a part that was not asked for');
        this.#pool.add(part);
      }
    }
  }
}
